/* Negates two numbers through NNAPI, and prints them. */
#include <android/NeuralNetworks.h>
#include <stdio.h>

int main(void) {
  const uint32_t size = 2, input = 0, output = 1;
  const ANeuralNetworksOperandType type = {ANEURALNETWORKS_TENSOR_FLOAT32, 1, &size, 0, 0};
  const float x[] = {1, -2};
  float y[2] = {0};
  ANeuralNetworksModel* model = NULL;
  ANeuralNetworksCompilation* compilation = NULL;
  ANeuralNetworksExecution* execution = NULL;

  const bool has_failed =
      ANeuralNetworksModel_create(&model) || ANeuralNetworksModel_addOperand(model, &type) ||
      ANeuralNetworksModel_addOperand(model, &type) ||
      ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_NEG, 1, &input, 1, &output) ||
      ANeuralNetworksModel_identifyInputsAndOutputs(model, 1, &input, 1, &output) ||
      ANeuralNetworksModel_finish(model) ||
      ANeuralNetworksCompilation_create(model, &compilation) ||
      ANeuralNetworksCompilation_finish(compilation) ||
      ANeuralNetworksExecution_create(compilation, &execution) ||
      ANeuralNetworksExecution_setInput(execution, 0, NULL, x, sizeof x) ||
      ANeuralNetworksExecution_setOutput(execution, 0, NULL, y, sizeof y) ||
      ANeuralNetworksExecution_compute(execution);

  printf("%g %g\n", y[0], y[1]);
  ANeuralNetworksExecution_free(execution);
  ANeuralNetworksCompilation_free(compilation);
  ANeuralNetworksModel_free(model);
  return has_failed;
}
