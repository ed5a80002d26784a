rea_layer(adb PUBLIC rea_domain rea_process PRIVATE rea::re2)
