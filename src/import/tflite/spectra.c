/* The Fourier transform of audio models, and the parts of its complex result. */
#include "import/tflite/job.h"

static wn_value *scalar(wn_lite_job *job, int64_t number) {
    return wn_graph_constant(job->graph, WAVENN_I64, (wn_shape){0}, &number);
}

/* Of each row. Audio front ends give a height of 1, as the file has no other transform. */
wn_status wn_lite_fourier(wn_lite_job *job) {
    const wn_shape *shape = &job->inputs[0]->shape;
    wn_lite_list lengths;
    WN_TRY(wn_lite_list_at(job, 1, &lengths));
    if (lengths.count != 2 || shape->rank < 2 || !job->outputs[0]->imaginary)
        return wn_fail(WAVENN_INVALID, "it needs two lengths, and a complex result");
    if (lengths.items[0] != 1 || shape->dims[shape->rank - 2] != 1)
        return wn_fail(WAVENN_UNSUPPORTED, "it transforms more than one axis");
    wn_value *x = WN_LITE_EMIT(job, Unsqueeze, WN_IN(wn_lite_real(job, 0), WN_LITE_INTS(job, -1)));
    wn_value *length = scalar(job, lengths.items[1]), *axis = scalar(job, shape->rank - 1);
    wn_value *pairs = WN_LITE_EMIT(job, DFT, WN_IN(x, length, axis), WN_INTS("onesided", 1));
    for (int part = 0; part < 2; part++) {
        wn_lite_give(
            job, 0,
            WN_LITE_EMIT(job, Gather, WN_IN(pairs, scalar(job, part)), WN_INTS("axis", -1)));
        job->outputs[0] = job->outputs[0]->imaginary;
    }
    return WN_OK;
}

wn_status wn_lite_imaginary_part(wn_lite_job *job) {
    if (!job->inputs[0]->imaginary)
        return wn_fail(WAVENN_INVALID, "its input is not complex");
    job->inputs[0] = job->inputs[0]->imaginary;
    wn_lite_give(job, 0, wn_lite_real(job, 0));
    return WN_OK;
}

wn_status wn_lite_magnitude(wn_lite_job *job) {
    wn_value *squares[2];
    if (!job->inputs[0]->imaginary)
        return wn_fail(WAVENN_INVALID, "its input is not complex");
    for (int part = 0; part < 2; part++) {
        job->inputs[0] = part ? job->inputs[0]->imaginary : job->inputs[0];
        wn_value *x = wn_lite_real(job, 0);
        squares[part] = WN_LITE_EMIT(job, Mul, WN_IN(x, x));
    }
    wn_value *power = WN_LITE_EMIT(job, Add, WN_IN(squares[0], squares[1]));
    wn_lite_give(job, 0, WN_LITE_EMIT(job, Sqrt, WN_IN(power)));
    return WN_OK;
}
