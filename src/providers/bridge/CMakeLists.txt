rea_layer(bridge PUBLIC rea_builtin rea_native rea_process)
rea_embed(rea_bridge bridge_scripts ${PROJECT_SOURCE_DIR}/bridges *.java *.js *.py)
