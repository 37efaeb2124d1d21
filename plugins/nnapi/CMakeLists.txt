# NNAPI's own library. Programs look for it by name, so its folder goes on their library path, and
# must hold nothing else.
add_plugin(neuralnetworks ANeuralNetworks* FOLDER treadle-nnapi)
target_link_libraries(neuralnetworks PRIVATE Threads::Threads)
