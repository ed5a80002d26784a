rea_layer(har PUBLIC rea_domain)
