target_link_options(test_stream_carry PRIVATE
  $<TARGET_PROPERTY:test_session_faults,LINK_OPTIONS>)
