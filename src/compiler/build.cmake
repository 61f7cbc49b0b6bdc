wavenn_list_sources(src/compiler/passes/rewrites WN_REWRITE compiler/passes/rewrites.def)
