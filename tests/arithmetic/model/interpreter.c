/* Stands in for the worker's files that call OpenVX. In place of an NBG it runs the plan that the
 * NBG was compiled from: for STAND_IN_PLANS/NAME.nb, that is NAME.plan beside it. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/half.h"
#include "compile.h"
#include "network.h"
#include "step.h"

/* Where each element of a tensor lies. Views and reshapes share their parent's. */
typedef struct {
    size_t count;
    float **elements;
} storage;

typedef struct {
    network base;
    wn_plan plan;
    storage *tensors;
    step *steps;
} interpreter;

static wn_bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *data = allocate(size + 1, 1);
    if (size < 0 || fseek(file, 0, SEEK_SET) || fread(data, 1, size, file) != (size_t)size)
        outcome_fail("cannot read %s", path);
    fclose(file);
    return (wn_bytes){data, size};
}

static wn_bytes find_plan(wn_bytes nbg) {
    const char *folder = getenv("STAND_IN_PLANS");
    char path[4096];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s/*.nb", folder ? folder : ".");
    glob(path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i];
        wn_bytes other = read_file(name);
        bool same = other.size == nbg.size && memcmp(other.data, nbg.data, nbg.size) == 0;
        free((void *)other.data);
        snprintf(path, sizeof path, "%.*s.plan", (int)(strlen(name) - strlen(".nb")), name);
        if (same)
            return read_file(path);
    }
    outcome_fail("STAND_IN_PLANS does not hold this NBG");
}

static size_t place_in_parent(const wn_plan_tensor *view, const int64_t *outer, size_t index) {
    size_t place = 0, stride = 1;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        place += (view->start[axis] + index % view->shape.dims[axis]) * stride;
        index /= view->shape.dims[axis];
        stride *= outer[axis];
    }
    return place;
}

static float element_of(const wn_plan_tensor *tensor, size_t index) {
    if (tensor->role != WN_PLAN_CONSTANT)
        return wn_half_to_float(0xffff); /* so that reading what nothing wrote shows */
    return tensor->type == WAVENN_F32
               ? ((const float *)tensor->data.data)[index]
               : wn_half_to_float(((const uint16_t *)tensor->data.data)[index]);
}

static storage make_storage(const interpreter *self, const wn_plan_tensor *tensor) {
    if (tensor->type != WAVENN_F16 && (tensor->type != WAVENN_F32 || !tensor->data.size))
        outcome_fail("only FP16 is modelled");
    if (tensor->role == WN_PLAN_RESHAPE)
        return self->tensors[tensor->parent];
    storage made = {1};
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        made.count *= tensor->shape.dims[axis];
    made.elements = allocate(made.count, sizeof *made.elements);
    if (tensor->role == WN_PLAN_VIEW) {
        const int64_t *outer = self->plan.tensors[tensor->parent].shape.dims;
        float **parent = self->tensors[tensor->parent].elements;
        for (size_t i = 0; i < made.count; i++)
            made.elements[i] = parent[place_in_parent(tensor, outer, i)];
        return made;
    }
    float *own = allocate(made.count, sizeof *own);
    for (size_t i = 0; i < made.count; i++)
        *(made.elements[i] = &own[i]) = element_of(tensor, i);
    return made;
}

static void gather(const storage *from, float *dense) {
    for (size_t i = 0; i < from->count; i++)
        dense[i] = *from->elements[i];
}

static void make_step(const interpreter *self, const wn_plan_call *call, step *made) {
    const wn_plan_tensor *tensors = self->plan.tensors;
    *made = (step){call, tensors, tensors[call->inputs[0]].shape.dims,
                   tensors[call->output].shape.dims, self->tensors[call->output].count};
    made->output = allocate(made->count, sizeof(float));
    for (uint32_t i = 0; i < call->input_count; i++) {
        const storage *input = &self->tensors[call->inputs[i]];
        gather(input, made->inputs[i] = allocate(input->count, sizeof(float)));
    }
    step_prepare(made);
}

static void run_step(const interpreter *self, const step *next) {
    const wn_plan_call *call = next->call;
    for (uint32_t i = 0; i < call->input_count; i++)
        if (self->plan.tensors[call->inputs[i]].role != WN_PLAN_CONSTANT)
            gather(&self->tensors[call->inputs[i]], next->inputs[i]);
    next->run(next);
    for (size_t i = 0; i < next->count; i++)
        *self->tensors[call->output].elements[i] = next->output[i];
}

static void copy_ports(const interpreter *self, wn_plan_role role, uint16_t *halves) {
    for (size_t i = 0; i < self->plan.tensor_count; i++) {
        const storage *port = &self->tensors[i];
        for (size_t j = 0; self->plan.tensors[i].role == role && j < port->count; j++)
            if (role == WN_PLAN_INPUT)
                *port->elements[j] = wn_half_to_float(*halves++);
            else
                *halves++ = wn_half_from_double(*port->elements[j]);
    }
}

static double run(network *base, uint8_t *inputs, uint8_t *outputs) {
    const interpreter *self = (interpreter *)base;
    copy_ports(self, WN_PLAN_INPUT, (uint16_t *)inputs);
    for (size_t i = 0; i < self->plan.call_count; i++)
        run_step(self, &self->steps[i]);
    copy_ports(self, WN_PLAN_OUTPUT, (uint16_t *)outputs);
    return 0;
}

network *openvx_load(wn_bytes bytes, uint32_t product_id) {
    puts("this is the tests' model of the arithmetic: neither an NPU nor its simulator");
    interpreter *self = allocate(1, sizeof *self);
    self->base.run = run;
    network_describe(&self->base, bytes, product_id);
    const char *problem = wn_plan_read(find_plan(bytes), &self->plan);
    if (problem)
        outcome_fail("cannot read the plan: %s", problem);
    self->tensors = allocate(self->plan.tensor_count, sizeof *self->tensors);
    for (size_t i = 0; i < self->plan.tensor_count; i++)
        self->tensors[i] = make_storage(self, &self->plan.tensors[i]);
    self->steps = allocate(self->plan.call_count, sizeof *self->steps);
    for (size_t i = 0; i < self->plan.call_count; i++)
        make_step(self, &self->plan.calls[i], &self->steps[i]);
    return &self->base;
}

wn_bytes compile_plan(wn_bytes plan, uint32_t product_id, wn_request_kind kind) {
    (void)plan, (void)product_id, (void)kind;
    outcome_abandon("the tests' model of the arithmetic compiles nothing");
}
