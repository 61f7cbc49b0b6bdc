#include "tasks/models.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/names.h"

#define PIP "pip", "download", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check"
#define CURL "curl", "--fail", "--location", "--silent", "--show-error", "--remote-name"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const wn_download downloads[] = {
    {.name = "sdk",
     .origin = "VeriSilicon's wheel acuitylite 6.57.1",
     .licence = "none stated: for your own use, not to pass on",
     .sha256 = "bc687bc67aa475e97f174dfa7bbbab05c1872ed116f5954810da858ce72c99b8",
     .stored_as = "sdk-6.57.1",
     .client = {PIP, "--python-version=3.10", "--platform=manylinux2010_x86_64",
                "acuitylite==6.57.1"},
     .download_size = 246671312,
     .member = "acuitylib/vsi_sdk.tar.gz",
     .sdk_folder = "vsi_sdk/prebuilt-sdk/x86_64_linux/"},
    {.name = "sdk-6.42.0",
     .origin = "VeriSilicon's wheel acuitylite 6.42.0",
     .licence = "none stated: for your own use, not to pass on",
     .sha256 = "fe52aa25572dda003087383489085f7b0a4b154b85dcadf89da213a9dc762599",
     .stored_as = "sdk-6.42.0",
     .client = {PIP, "--python-version=3.10", "--platform=manylinux2010_x86_64",
                "acuitylite==6.42.0"},
     .download_size = 188744129,
     .member = "acuitylib/vsi_sdk.tar.gz",
     .sdk_folder = "vsi_sdk/prebuilt-sdk/x86_64_linux/"},
    {.name = "silero",
     .origin = "silero_vad/data/silero_vad.onnx in its makers' wheel silero-vad 6.3",
     .licence = "MIT",
     .sha256 = "f6f4407b41e05e277e7f5cfd9b9ae957b1dfe763c6076a934734c0b448e09b31",
     .stored_as = "models/silero_vad.onnx",
     .user_files = {"silero_vad.onnx"},
     .client = {PIP, "--python-version=3.12", "silero-vad==6.3"},
     .download_size = 7169709,
     .member = "silero_vad/data/silero_vad.onnx"},
    {.name = "marblenet",
     .origin = "frame_vad_multilingual_marblenet_v2.0.nemo in "
               "huggingface.co/nvidia/Frame_VAD_Multilingual_MarbleNet_v2.0",
     .licence = "NVIDIA Open Model License",
     .sha256 = "84bda37e925ac6fd740c2ced55642cb79f94f81348e1fa0db992ca50d4b09706",
     .stored_as = "models/frame_vad_multilingual_marblenet_v2.0.nemo",
     .user_files = {"frame_vad_multilingual_marblenet_v2.0.nemo", "marblenet_v2_core.onnx"},
     .client = {"hf", "download", "nvidia/Frame_VAD_Multilingual_MarbleNet_v2.0",
                "frame_vad_multilingual_marblenet_v2.0.nemo",
                "--revision=9d25eb877d9edab5101ccc843edd04787a6c72c4", "--local-dir=."},
     .download_size = 501760},
    {.name = "dfn3",
     .origin = "models/DeepFilterNet3_onnx.tar.gz in github.com/Rikorose/DeepFilterNet",
     .licence = "MIT or Apache-2.0",
     .sha256 = "c94d91f70911001c946e0fabb4aa9adc37045f45a03b56008cb0c8244cb63616",
     .stored_as = "models/DeepFilterNet3_onnx.tar.gz",
     .user_files = {"DeepFilterNet3_onnx.tar.gz"},
     .client = {CURL, "https://github.com/Rikorose/DeepFilterNet/raw/"
                      "978576aa8400552a4ce9730838c635aa30db5e61/models/DeepFilterNet3_onnx.tar.gz"},
     .download_size = 7983136},
    {.name = "squeezenet",
     .origin = "SharedContent/models/SqueezeNet_fp16.onnx in "
               "github.com/microsoft/Windows-Machine-Learning",
     .licence = "MIT; the weights BSD-2-Clause",
     .sha256 = "21f25e3d9254af93e6218a359469fac714a017b3f9035c0f5c4acbf9a3ff7233",
     .stored_as = "models/squeezenet1.1_fp16.onnx",
     .user_files = {"squeezenet1.1_fp16.onnx", "SqueezeNet_fp16.onnx"},
     .client = {CURL, "https://github.com/microsoft/Windows-Machine-Learning/raw/"
                      "155b5eeb1f48b49235f31ef3a68db0bd8707ce89/SharedContent/models/"
                      "SqueezeNet_fp16.onnx"},
     .download_size = 2484091},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static const char *name_at(size_t index) {
    return index < WN_COUNT(downloads) ? downloads[index].name : NULL;
}

wn_status wn_download_find(const char *name, const wn_download **out_download) {
    for (size_t i = 0; i < WN_COUNT(downloads); i++)
        if (strcmp(downloads[i].name, name) == 0) {
            *out_download = &downloads[i];
            return WN_OK;
        }
    return wn_fail(WAVENN_USAGE, "'%s' is none of %s", name, wn_names(name_at).text);
}

wn_status wn_download_user_copy(wn_arena *arena, const wn_download *download,
                                const char **out_path) {
    const char *folder = getenv("WAVENN_MODELS");
    for (const char *const *file = download->user_files; folder && *folder && *file; file++) {
        WN_NEED(*out_path = wn_arena_printf(arena, "%s/%s", folder, *file));
        if (wn_path_exists(*out_path))
            return WN_OK;
    }
    *out_path = NULL;
    return WN_OK;
}

wn_status wn_model_locate(wn_arena *arena, const char *name, const char **out_path) {
    const wn_download *download;
    WN_TRY(wn_download_find(name, &download));
    WN_TRY(wn_download_user_copy(arena, download, out_path));
    if (*out_path)
        return WN_OK;
    WN_TRY(wn_home_path(arena, download->stored_as, out_path));
    if (wn_path_exists(*out_path))
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "the model %s is not here; run `wavenn fetch %s`, or set WAVENN_MODELS to a "
                   "folder that holds %s",
                   name, name, download->user_files[0]);
}
