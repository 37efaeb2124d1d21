# The external delegate for LiteRT and TFLite. It needs neither their headers nor their libraries.
add_plugin(treadle_delegate
  tflite_plugin_create_delegate tflite_plugin_destroy_delegate treadle_litert_report)
target_link_libraries(treadle_delegate PRIVATE ${CMAKE_DL_LIBS})
