rea_layer(tools PUBLIC rea_session PRIVATE rea_dalvik)
