/* The framing of DeepFilterNet3 and the mask: 20 ms frames of 48 kHz audio, every 10 ms. */
#ifndef WN_TASKS_DENOISE_FRAME_H
#define WN_TASKS_DENOISE_FRAME_H

enum { WN_DENOISE_RATE = 48000, WN_HOP = 480, WN_BINS = WN_HOP + 1 };

#endif
