rea_layer(jadx PUBLIC rea_bridge PRIVATE rea_dalvik)
