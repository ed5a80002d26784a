rea_layer(dalvik PUBLIC rea_domain)
