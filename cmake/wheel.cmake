# What goes into a wheel. It has one copy of the library, which the extension, the tool and the
# plug-ins share. All but the extension lie in this folder of the package, as in any other prefix:
set(package_prefix _prefix)
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()

# The arguments of an install() that `cmake --install` leaves out.
set(wheel_only COMPONENT wheel EXCLUDE_FROM_ALL)

# A further argument, such as /name, puts a library into that folder.
function(install_in_wheel target)
  if(SKBUILD)
    install(TARGETS ${target}
      RUNTIME DESTINATION treadle/${package_prefix}/bin ${wheel_only}
      LIBRARY DESTINATION treadle/${package_prefix}/lib${ARGN} ${wheel_only} NAMELINK_SKIP)
  endif()
endfunction()

# Once it is installed, `target` finds the library in `folder`. The C++ interface may differ between
# releases, so that is an RPATH: a RUNPATH would yield to another copy on LD_LIBRARY_PATH.
function(link_shared_treadle target folder)
  target_link_libraries(${target} PRIVATE treadle_shared)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${folder})
endfunction()

set(TREADLE_NOTICES "" CACHE PATH "For a wheel, the licences of the code that is linked into it")
if(SKBUILD AND TREADLE_NOTICES)
  install(DIRECTORY ${TREADLE_NOTICES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/linked
    ${wheel_only})
endif()
