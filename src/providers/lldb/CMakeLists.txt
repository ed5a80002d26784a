rea_layer(lldb PUBLIC rea_bridge)
