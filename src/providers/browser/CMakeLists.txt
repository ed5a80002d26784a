rea_layer(browser PUBLIC rea_domain rea_process)
rea_embed(rea_browser browser_scripts ${PROJECT_SOURCE_DIR}/bridges/browser *.js)
