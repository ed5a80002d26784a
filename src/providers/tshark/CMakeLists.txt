rea_layer(tshark PUBLIC rea_domain rea_process)
