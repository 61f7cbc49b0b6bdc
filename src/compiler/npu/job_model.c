/* The figures are fitted to the simulator's cycles. They only decide what is worth asking it. */
#include "compiler/npu/job_model.h"

#include <math.h>

#include "compiler/passes/union_find.h"

#define READ_BYTES_A_CYCLE 2.0
#define WRITE_BYTES_A_CYCLE 3.4
#define BYTES_LOST_IN_A_RUN                                                                        \
    64.0 /* of neighbours in the DDR, which begin and end within a burst                           \
          */
#define WIDEST_TILE 64.0
#define PASS_CYCLES 0.17  /* for an element that passes through the NN engine */
#define MAC_SLOWNESS 1.25 /* beside the chip's peak */
#define NN_START_CYCLES 550.0
#define TP_START_CYCLES 1000.0

/* The shares of the SRAM that the driver fills. */
#define WHOLE_SHARE 0.91
#define BANDS_SHARE 0.93

enum { LONGEST_IN_BANDS = 48, LONGEST_WHOLE = 160 };

/* A tensor between jobs. The parts of a concatenation are one. */
typedef struct {
    size_t first_writer, first_reader, last_reader; /* with no reader the last is 0 */
    int64_t bytes, height;
    int64_t kept_rows; /* that its readers' windows share with the next band */
    bool is_port;
} buffer;

typedef struct {
    const wn_job *job;
    buffer *input, *output; /* the first is NULL for a port */
    double work;            /* its cycles, were it in one piece and in the SRAM */
    double errors[2][2]; /* by whether it reads and writes the DDR: a price over its guess, or 0 */
} entry;

struct wn_job_model {
    entry *entries;
    size_t count;
    double sram;
};

static double elements(wn_volume volume) {
    return (double)volume.width * (double)volume.height * (double)volume.channels;
}

static double work_of(const wn_target *target, const wn_job *job) {
    double in = elements(job->input), out = elements(job->output);
    double macs = out * (double)(job->pool_height * job->pool_height) * elements(job->kernel);
    double arithmetic = macs * MAC_SLOWNESS / wn_target_macs(target, job->element_bytes > 1);
    return job->is_convolution ? fmax(arithmetic, PASS_CYCLES * fmax(in, out)) : out;
}

/* A tile takes a run of neighbours from each channel, or from each row of a wide plane. */
static double bytes_moved(const wn_job *job, wn_volume plane, double bands, double shared_rows) {
    double rows = (double)plane.height + (bands - 1) * shared_rows, width = (double)plane.width;
    double runs = width > WIDEST_TILE ? rows * ceil(width / WIDEST_TILE) : bands;
    return (double)plane.channels *
           (rows * width * WN_MAX(job->element_bytes, 1) + runs * BYTES_LOST_IN_A_RUN);
}

static double rough_cycles(const entry *own, bool reads_ddr, bool writes_ddr, double bands) {
    const wn_job *job = own->job;
    if (!job->is_convolution)
        return own->work + bands * TP_START_CYCLES;
    double waiting = (double)job->weight_bytes / WN_DDR_BYTES_A_CYCLE;
    if (reads_ddr)
        waiting += bytes_moved(job, job->input, bands, (double)job->kernel.height - 1) /
                   READ_BYTES_A_CYCLE;
    if (writes_ddr)
        waiting += bytes_moved(job, job->output, bands, 0) / WRITE_BYTES_A_CYCLE;
    /* A dense kernel needs all channels of a tile before it can begin. */
    double hidden = reads_ddr && job->kernel.channels > 1 ? 0.5 : 1;
    return own->work + waiting - hidden * fmin(own->work, waiting) + bands * NN_START_CYCLES;
}

/* Jobs that one job reads write into the same tensor, which goes by the first of them. */
static void join_writers(const wn_compiled *compiled, wn_set_link *writers) {
    for (const wn_job *job = compiled->jobs; job < compiled->jobs + compiled->job_count; job++)
        for (size_t i = 1; i < job->source_count; i++) {
            size_t a = wn_set_find(writers, job->sources[0]),
                   b = wn_set_find(writers, job->sources[i]);
            wn_set_union(writers, WN_MIN(a, b), WN_MAX(a, b));
        }
}

static void add_reader(buffer *read, size_t index, const wn_job *job) {
    int64_t step = WN_MAX(job->input.height / WN_MAX(job->output.height, 1), 1);
    read->first_reader = read->last_reader ? read->first_reader : index;
    read->last_reader = index;
    read->kept_rows = WN_MAX(read->kept_rows, job->kernel.height + job->pool_height - 1 - step);
}

static void mark_ports(const wn_job_model *self, const wn_plan *plan, const wn_compiled *compiled) {
    for (size_t i = 0; i < compiled->operation_count; i++) {
        const wn_operation *operation = &compiled->operations[i];
        if ((size_t)operation->call >= plan->call_count || (size_t)operation->job >= self->count)
            continue;
        const wn_plan_tensor *tensor = &plan->tensors[plan->calls[operation->call].output];
        while (tensor->role == WN_PLAN_VIEW || tensor->role == WN_PLAN_RESHAPE)
            tensor = &plan->tensors[tensor->parent];
        self->entries[operation->job].output->is_port |=
            tensor->role == WN_PLAN_OUTPUT && operation->writes_ddr;
    }
}

wn_status wn_job_model_create(wn_arena *arena, const wn_target *target, const wn_plan *plan,
                              const wn_compiled *compiled, wn_job_model **out_model) {
    wn_job_model *self;
    buffer *buffers;
    wn_set_link *writers;
    WN_NEW(arena, self, 1);
    *self = (wn_job_model){.count = compiled->job_count, .sram = target->tiling_bytes};
    WN_NEW(arena, self->entries, self->count);
    WN_NEW(arena, buffers, self->count);
    WN_NEW(arena, writers, self->count);
    join_writers(compiled, writers);
    for (size_t i = 0; i < self->count; i++) {
        const wn_job *job = &compiled->jobs[i];
        entry *own = &self->entries[i];
        *own =
            (entry){job, job->source_count ? &buffers[wn_set_find(writers, job->sources[0])] : NULL,
                    &buffers[wn_set_find(writers, i)]};
        own->output->first_writer = wn_set_find(writers, i);
        own->output->bytes = WN_MAX(own->output->bytes, job->room);
        own->output->height = WN_MAX(job->output.height, 1);
        if (own->input)
            add_reader(own->input, i, job);
        own->work = work_of(target, job);
    }
    mark_ports(self, plan, compiled);
    *out_model = self;
    return WN_OK;
}

static bool is_inside(const buffer *tensor, wn_npu_region run) {
    return tensor && !tensor->is_port && tensor->last_reader && tensor->first_writer >= run.first &&
           tensor->last_reader <= run.last;
}

/* The tensor that a job is the first to write, if it lives within the run; or NULL. */
static const buffer *born_at(const wn_job_model *self, size_t index, wn_npu_region run) {
    const buffer *tensor = self->entries[index].output;
    return tensor->first_writer == index && is_inside(tensor, run) ? tensor : NULL;
}

static bool fits_whole(const wn_job_model *self, wn_npu_region run) {
    double held = 0;
    for (size_t i = run.first; i <= run.last; i++) {
        const buffer *born = born_at(self, i, run), *read = self->entries[i].input;
        held += born ? (double)born->bytes : 0;
        if (held > WHOLE_SHARE * self->sram)
            return false;
        held -= is_inside(read, run) && read->last_reader == i ? (double)read->bytes : 0;
    }
    return true;
}

/* The rows by which the windows of the jobs before a tensor's last reader make that wait. */
static int64_t rows_of_delay(const wn_job_model *self, const buffer *tensor) {
    int64_t rows = 0;
    for (size_t i = tensor->first_writer + 1; i < tensor->last_reader; i++)
        rows += self->entries[i].job->kernel.height / 2;
    return rows;
}

/* Whether it reads less than its sources write. One term of a sum, which lies beside the other, is
 * no such part. */
static bool reads_part(const wn_job_model *self, const entry *own) {
    double written = 0;
    for (size_t i = 0; i < own->job->source_count; i++)
        written += elements(self->entries[own->job->sources[i]].job->output);
    return elements(own->job->input) < written;
}

/* In bands the driver gets the edges of a wide max pool wrong, which it makes of unstrided ones. So
 * it does a plane of one column, which it takes for a row. */
static bool must_stay_whole(const wn_job *job) {
    return (job->pool_height > 1 && job->pool_stride == 1) || job->input.width == 1 ||
           job->output.width == 1;
}

/* One tensor comes from the DDR, to the first jobs. Only the last job writes there, unless the run
 * begins the graph. The others read all of a tensor, in the shape that it was written in. */
static bool can_join_bands(const wn_job_model *self, size_t index, wn_npu_region run) {
    const entry *own = &self->entries[index];
    if (must_stay_whole(own->job))
        return false;
    if (index < run.last && !is_inside(own->output, run) && (run.first || own->output->last_reader))
        return false;
    if (is_inside(own->input, run))
        return own->input->height == own->job->input.height && !reads_part(self, own);
    return index == run.first || (own->input && own->input == own[-1].input);
}

/* 0 if the run cannot go in bands. The SRAM holds its weights, and a ring of rows for each tensor.
 */
static int64_t bands_for(const wn_job_model *self, wn_npu_region run) {
    int64_t least_height = INT64_MAX;
    double spare = BANDS_SHARE * self->sram, bytes = 0;
    for (size_t i = run.first; i <= run.last; i++) {
        const entry *own = &self->entries[i];
        const buffer *born = born_at(self, i, run);
        if (!can_join_bands(self, i, run))
            return 0;
        least_height = WN_MIN(least_height, own->output->height);
        spare -= (double)own->job->weight_bytes;
        if (!born)
            continue;
        bytes += (double)born->bytes;
        spare -= (double)(born->kept_rows + rows_of_delay(self, born)) * (double)born->bytes /
                 (double)born->height;
    }
    double rows = floor(spare * (double)least_height / fmax(bytes, 1));
    return rows < 1 || least_height < 2 ? 0 : (int64_t)ceil((double)least_height / rows);
}

wn_status wn_job_model_propose(wn_arena *arena, const wn_job_model *model,
                               wn_proposal **out_proposals, size_t *out_count) {
    *out_proposals = NULL;
    *out_count = 0;
    for (size_t first = 0; first < model->count; first++) {
        WN_APPEND(arena, *out_proposals, *out_count, ((wn_proposal){{first, first}, 1}));
        for (size_t last = first + 1; last < WN_MIN(model->count, first + LONGEST_WHOLE); last++) {
            wn_proposal next = {{first, last, WN_REGION_WHOLE}, 1};
            if (!fits_whole(model, next.region)) {
                if (last - first >= LONGEST_IN_BANDS)
                    break;
                next = (wn_proposal){{first, last, WN_REGION_BANDS}, bands_for(model, next.region)};
            }
            if (next.bands && is_inside(model->entries[first].output, next.region) &&
                is_inside(model->entries[last].input, next.region))
                WN_APPEND(arena, *out_proposals, *out_count, next);
        }
    }
    return WN_OK;
}

double wn_job_model_guess(const wn_job_model *model, const wn_proposal *proposal) {
    wn_npu_region run = proposal->region;
    double cycles = 0;
    for (const entry *own = &model->entries[run.first]; own <= &model->entries[run.last]; own++) {
        bool reads_ddr = !is_inside(own->input, run), writes_ddr = !is_inside(own->output, run);
        double error = own->errors[reads_ddr][writes_ddr];
        cycles += rough_cycles(own, reads_ddr, writes_ddr, (double)proposal->bands) *
                  (error > 0 ? error : 1);
    }
    return cycles;
}

/* It also misplaces a view of a ring, and does not wait for an output that is read again. */
bool wn_job_model_goes_wrong(const wn_job_model *model, wn_npu_region region,
                             const wn_job_price *prices) {
    for (size_t i = region.first; i <= region.last; i++) {
        const entry *own = &model->entries[i];
        if (must_stay_whole(own->job) && prices[i].operations > 1)
            return true;
        if (!own->input || own->input->first_writer < region.first ||
            region.kind == WN_REGION_DDR || prices[own->input->first_writer].operations < 2)
            continue;
        if (prices[i].reads_ddr ? own->input->is_port : reads_part(model, own))
            return true;
    }
    return false;
}

void wn_job_model_learn(wn_job_model *model, const wn_job_price *prices) {
    for (size_t i = 0; i < model->count; i++) {
        wn_job_price price = prices[i];
        entry *own = &model->entries[i];
        double *error = &own->errors[price.reads_ddr][price.writes_ddr];
        double ratio = price.cycles / rough_cycles(own, price.reads_ddr, price.writes_ddr,
                                                   (double)WN_MAX(price.operations, 1));
        *error = *error > 0 ? fmin(*error, ratio) : ratio;
    }
}
