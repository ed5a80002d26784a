rea_layer(setup PUBLIC rea_session)
rea_embed(rea_setup skill_files ${PROJECT_SOURCE_DIR}/skill *.md)
