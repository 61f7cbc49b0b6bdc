/* Draws vertical stripes, and asks the package of docs/first-model.md which way they run. */
#include <stdio.h>

#include <wavenn/session.h>

enum { SIDE = 32 };

static wavenn_error *ask(wavenn_session *session) {
    float pixels[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            pixels[y][x] = x % 8 < 4 ? 0 : 1;

    wavenn_tensor image = {"image", WAVENN_F32, {4, {1, 1, SIDE, SIDE}}, pixels};
    const wavenn_tensor *outputs;
    size_t count = 0;
    wavenn_error *error = wavenn_session_run(session, &image, 1, &outputs, &count);
    if (error)
        return error;
    const float *direction = outputs[0].data;
    printf("horizontal %.2f, vertical %.2f\n", direction[0], direction[1]);
    return NULL;
}

static int report(wavenn_error *error) {
    int failed = error != NULL;
    if (failed)
        fprintf(stderr, "stripes: %s\n", wavenn_error_message(error));
    wavenn_error_free(error);
    return failed;
}

int main(void) {
    wavenn_session_options options = {.size = sizeof options, .mode = WAVENN_STRICT};
    wavenn_session *session = NULL;
    int failed = report(wavenn_session_open("stripes.pkg", &options, &session));
    if (!failed)
        failed = report(ask(session));
    return report(wavenn_session_close(session)) | failed;
}
