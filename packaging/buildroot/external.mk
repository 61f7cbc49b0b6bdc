include $(sort $(wildcard $(BR2_EXTERNAL_WAVENN_PATH)/package/*/*.mk))
