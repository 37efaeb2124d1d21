/* Uses the provider through ONNX Runtime's C interface: provider_host PROVIDER MODEL. The model has
 * the input x and the output y, of two floats each. It prints y, twice. */
#include <onnxruntime_c_api.h>
#include <stdio.h>

#define OK(call) expect_success(ort->call, __LINE__)

static const OrtApi* ort;

static void expect_success(OrtStatus* status, int line) {
  if (status == NULL) return;
  fprintf(stderr, "line %d: %s\n", line, ort->GetErrorMessage(status));
  exit(1);
}

static OrtSession* open_session(OrtEnv* env, const char* model) {
  const OrtEpDevice* const* devices;
  size_t count;
  OrtSessionOptions* options;
  OrtSession* session;
  OK(GetEpDevices(env, &devices, &count));
  OK(CreateSessionOptions(&options));
  OK(AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"));
  for (size_t index = 0; index < count; ++index) {
    if (strcmp(ort->EpDevice_EpName(devices[index]), "TreadleExecutionProvider") != 0) continue;
    OK(SessionOptionsAppendExecutionProvider_V2(
        options, env, &devices[index], 1, (const char*[]){"threads"}, (const char*[]){"2"}, 1));
  }
  OK(CreateSession(env, model, options, &session));
  ort->ReleaseSessionOptions(options);
  return session;
}

static void run(OrtSession* session) {
  float x[] = {1, -2}, *y;
  OrtMemoryInfo* memory;
  OrtValue *input, *output = NULL;
  OK(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  OK(CreateTensorWithDataAsOrtValue(memory, x, sizeof x, (int64_t[]){2}, 1,
                                    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  OK(Run(session, NULL, (const char*[]){"x"}, (const OrtValue*[]){input}, 1, (const char*[]){"y"},
         1, &output));
  OK(GetTensorMutableData(output, (void**)&y));
  printf("%g %g\n", y[0], y[1]);
  ort->ReleaseValue(output);
  ort->ReleaseValue(input);
  ort->ReleaseMemoryInfo(memory);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env;
  OK(CreateEnv(ORT_LOGGING_LEVEL_WARNING, "test", &env));
  for (int turn = 0; turn < 2; ++turn) {
    OK(RegisterExecutionProviderLibrary(env, "treadle", argv[1]));
    OrtSession* session = open_session(env, argv[2]);
    run(session);
    ort->ReleaseSession(session);
    OK(UnregisterExecutionProviderLibrary(env, "treadle"));
  }
  ort->ReleaseEnv(env);
  return 0;
}
