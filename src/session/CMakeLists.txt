rea_layer(session PUBLIC rea_workspace PRIVATE rea_containers)
