rea_layer(report PUBLIC rea_tools)
rea_embed(rea_report report_page ${CMAKE_CURRENT_SOURCE_DIR}/page *.css *.js)
