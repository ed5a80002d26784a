rea_layer(process PUBLIC rea_domain)
