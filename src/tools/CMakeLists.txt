rea_layer(tools PUBLIC rea_session PRIVATE rea_browser rea_dalvik rea_lldb)
target_link_libraries(rea_tools PRIVATE rea_har rea_tshark)
target_link_libraries(rea_tools PRIVATE rea_adb rea_frida)
