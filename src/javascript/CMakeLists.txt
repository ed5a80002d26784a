rea_layer(javascript PUBLIC rea_domain PRIVATE rea_grammars)
