# What `cmake --install` puts under a prefix, and the .deb and the tarball that CPack makes of it.
include(GNUInstallDirs)

set(private_libraries lib/rea)
# In the build folder too: there CMake would pad the path with empty entries, which stand for the current folder.
set_target_properties(rea rea-replay PROPERTIES INSTALL_RPATH $ORIGIN/../${private_libraries} BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS rea rea-replay)
install(DIRECTORY bridges skill DESTINATION ${CMAKE_INSTALL_DATADIR}/rea PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE NOTICE.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# rea prints its own man page and completion scripts.
set(printed ${PROJECT_BINARY_DIR}/printed)
file(MAKE_DIRECTORY ${printed})
add_custom_command(
  OUTPUT ${printed}/rea.1.gz ${printed}/rea ${printed}/_rea ${printed}/rea.fish
  COMMAND $<TARGET_FILE:rea> man > rea.1
  COMMAND gzip -9nf rea.1
  COMMAND $<TARGET_FILE:rea> completion bash > rea
  COMMAND $<TARGET_FILE:rea> completion zsh > _rea
  COMMAND $<TARGET_FILE:rea> completion fish > rea.fish
  DEPENDS rea
  WORKING_DIRECTORY ${printed}
  COMMENT "Printing the man page and completions")
add_custom_target(installable ALL DEPENDS ${printed}/rea.1.gz rea-replay)
install(FILES ${printed}/rea.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${printed}/rea DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${printed}/rea.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# Debian's zsh looks in one folder below /usr, and in another below any other prefix.
install(FILES ${printed}/_rea DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions COMPONENT prefix)
install(FILES ${printed}/_rea DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions COMPONENT deb EXCLUDE_FROM_ALL)

# The tarball brings the shared libraries that a system is unlikely to have. The .deb depends on their packages.
foreach(name fmt unicorn Zydis)
  find_library(REA_SHARED_${name} lib${name}.so REQUIRED)
  install(CODE "file(INSTALL ${REA_SHARED_${name}} DESTINATION \${CMAKE_INSTALL_PREFIX}/${private_libraries} FOLLOW_SYMLINK_CHAIN)"
          COMPONENT tarball EXCLUDE_FROM_ALL)
endforeach()

file(STRINGS NOTICE.md rows REGEX "^\\|.*`.*` \\|$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS NOTICE.md)
list(TRANSFORM rows REPLACE ".*`(.*)`.*" "\\1" OUTPUT_VARIABLE packages)
foreach(package IN LISTS packages)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package})
  else()
    message(WARNING "No licence notice was found for ${package}. Add it before you pass a package on.")
  endif()
endforeach()
foreach(grammar tree-sitter-javascript tree-sitter-typescript)
  install(FILES ${REA_GRAMMARS}/${grammar}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${grammar})
endforeach()
# Those notices refer to these.
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/GPL-2 /usr/share/common-licenses/LGPL-2.1
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences OPTIONAL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME rea-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The rea maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "find out how software behaves without its source")
set(CPACK_STRIP_FILES ON)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package_contents.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A command-line tool and MCP server for reverse engineering, whose every answer\nsays where it came from, how sure it is and what is still unknown.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc, libc6-dev")
include(CPack)
