rea_layer(tools PUBLIC rea_session PRIVATE rea_adb rea_browser rea_dalvik rea_frida rea_har rea_lldb rea_tshark)
