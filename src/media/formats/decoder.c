#include "media/formats/decoder.h"

#include <fcntl.h>
#include <string.h>

#include "media/formats/extent.h"
#include "media/formats/flac.h"
#include "media/formats/ogg.h"
#include "media/formats/speakers.h"
#include "media/formats/wav.h"

#define LENGTH_SLACK 0.3 /* seconds; a stated length can count in the codec's own padding */

static void release(void *object) {
    wn_decoder *decoder = object;
    if (decoder->file)
        sf_close(decoder->file);
    wavenn_error_free(decoder->failure);
}

static wn_status create(wn_arena *owner, wn_part part, wn_decoder **out_decoder) {
    WN_NEW(owner, *out_decoder, 1);
    (*out_decoder)->part = part;
    return wn_arena_defer(owner, release, *out_decoder);
}

static sf_count_t on_length(void *decoder) {
    const wn_part *part = ((wn_decoder *)decoder)->samples;
    return part->extend ? WN_PART_ENDLESS : part->end - part->start;
}

static sf_count_t on_promised_length(void *decoder) {
    return ((wn_decoder *)decoder)->samples->promised_end;
}

static sf_count_t on_tell(void *decoder) {
    const wn_part *part = ((wn_decoder *)decoder)->samples;
    return part->position - part->start;
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *decoder) {
    wn_part *part = ((wn_decoder *)decoder)->samples;
    int64_t from = whence == SEEK_SET ? part->start : part->position;
    if (whence == SEEK_END || offset < part->start - from || offset > WN_PART_ENDLESS - from)
        return -1;
    part->position = from + offset;
    return on_tell(decoder);
}

/* libFLAC asks for more than it needs, and takes less. A live source should not wait for that. */
static sf_count_t on_read(void *buffer, sf_count_t wanted, void *context) {
    wn_decoder *decoder = context;
    wn_part *part = decoder->samples;
    bool takes_less = decoder->is_open && decoder->info.codec && !decoder->decoding;
    sf_count_t done = 0;
    while (done < wanted && !(done && takes_less) && !decoder->failure) {
        wn_bytes bytes = {0};
        if (decoder->is_open)
            wn_feed_let_go(part->feed, part->position);
        decoder->failure = wn_part_view(part, &bytes);
        decoder->is_drained = !bytes.size;
        if (!bytes.size)
            break;
        sf_count_t count = WN_MIN(wanted - done, (sf_count_t)bytes.size);
        memcpy((char *)buffer + done, bytes.data, (size_t)count);
        part->position += count;
        done += count;
    }
    return done;
}

#define CALLBACKS on_seek, on_read, NULL, on_tell

static wn_status take_failure(wn_decoder *decoder) {
    wn_status failure = decoder->failure;
    decoder->failure = WN_OK;
    return failure;
}

static wn_status not_audio(const wn_feed *feed, const char *reason) {
    return WN_AUDIO_FAIL(
        WN_AUDIO_CONTRACT, "%s is not audio that can be read, or its header is truncated (%s)%s",
        feed->name, reason, feed->path ? "" : "; a format that cannot be streamed needs a file");
}

static wn_status open_samples(wn_decoder *decoder, wn_part *samples, SF_INFO *facts) {
    decoder->samples = samples;
    decoder->file =
        sf_open_virtual(&(SF_VIRTUAL_IO){on_length, CALLBACKS}, SFM_READ, facts, decoder);
    decoder->is_open = true;
    WN_TRY(take_failure(decoder));
    return decoder->file ? WN_OK : not_audio(samples->feed, sf_strerror(NULL));
}

/* The encoding of `info` may carry SF_ENDIAN_BIG. */
static wn_status open_bare(wn_decoder *decoder, wn_part *samples, int64_t start,
                           wn_audio_info info) {
    int order = info.encoding & SF_ENDIAN_BIG ? 0 : SF_ENDIAN_LITTLE;
    SF_INFO facts = {0, info.rate, info.channels, SF_FORMAT_RAW | order | info.encoding};
    decoder->info = info;
    decoder->info.encoding &= SF_FORMAT_SUBMASK;
    samples->start = samples->position = start;
    return open_samples(decoder, samples, &facts);
}

wn_status wn_decoder_open_bare(wn_arena *owner, wn_feed *feed, wn_audio_info info,
                               wn_decoder **out_decoder) {
    WN_TRY(create(owner, wn_part_whole(feed, 0), out_decoder));
    return open_bare(*out_decoder, &(*out_decoder)->part, 0, info);
}

static void adopt(wn_decoder *decoder, SF_INFO facts) {
    decoder->info.rate = facts.samplerate;
    decoder->info.channels = facts.channels;
    decoder->info.encoding = facts.format & SF_FORMAT_SUBMASK;
    decoder->info.frames = facts.frames < SF_COUNT_MAX ? facts.frames : 0;
}

static wn_status open_flac(wn_decoder *decoder, wn_arena *keeper, wn_audio_extras *extras) {
    SF_INFO facts = {0};
    WN_TRY(wn_flac_open(keeper, &decoder->part, extras, &decoder->info.speakers));
    WN_TRY(open_samples(decoder, &decoder->part, &facts));
    adopt(decoder, facts);
    decoder->info.codec = "flac";
    return WN_OK;
}

/* Leaves no file open if this is a job for FFmpeg. */
static wn_status open_file(wn_decoder *decoder, wn_arena *keeper, wn_audio_extras *extras) {
    const wn_feed *feed = decoder->part.feed;
    if (!feed->path || decoder->part.start)
        return WN_OK;
    SF_INFO facts = {0};
    int descriptor = open(feed->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return wn_fail_errno("cannot read %s", feed->name);
    decoder->file = sf_open_fd(descriptor, SFM_READ, &facts, true);
    int encoding = facts.format & SF_FORMAT_SUBMASK;
    bool is_alac = encoding >= SF_FORMAT_ALAC_16 && encoding <= SF_FORMAT_ALAC_32;
    if (decoder->file &&
        (is_alac || !facts.frames || (facts.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG)) {
        sf_close(decoder->file);
        decoder->file = NULL;
    }
    if (!decoder->file)
        return WN_OK;
    adopt(decoder, facts);
    decoder->info.speakers = wn_speakers_get(decoder->file, facts.channels);
    for (const wn_tag_names *names = wn_common_tags; names->name && !extras->container; names++)
        if (names->in_libsndfile)
            WN_TRY(wn_extras_add_text(keeper, extras, names->name,
                                      sf_get_string(decoder->file, names->in_libsndfile)));
    return WN_OK;
}

/* libsndfile would look for chunks behind the samples, so it is shown the header alone. Leaves no
 * file open if this is a job for FFmpeg. */
static wn_status open_extent(wn_decoder *decoder, wn_sound_extent extent) {
    wn_part header = {decoder->part.feed, .end = extent.start,
                      .promised_end = WN_MAX(extent.start, extent.end)};
    SF_INFO facts = {0};
    decoder->samples = &header;
    SNDFILE *file =
        sf_open_virtual(&(SF_VIRTUAL_IO){on_promised_length, CALLBACKS}, SFM_READ, &facts, decoder);
    decoder->samples = NULL;
    if (file)
        sf_close(file);
    WN_TRY(take_failure(decoder));
    int encoding = facts.format & SF_FORMAT_SUBMASK;
    if (!file || encoding > SF_FORMAT_ALAW)
        return WN_OK;
    bool is_big = extent.is_big_endian && (facts.format & SF_FORMAT_ENDMASK) != SF_ENDIAN_LITTLE;
    decoder->part.end = extent.end ? extent.end : WN_PART_ENDLESS;
    return open_bare(
        decoder, &decoder->part, extent.start,
        (wn_audio_info){facts.samplerate, facts.channels, encoding | (is_big ? SF_ENDIAN_BIG : 0)});
}

static wn_status refusal_of(wn_decoder *decoder) {
    wn_status status = wn_decoding_finish(decoder->decoding, &decoder->complaint);
    if (status && wavenn_error_code(status) != WAVENN_INVALID)
        return wn_context(status, "%s", decoder->part.feed->name);
    wavenn_error_free(status);
    const char *reason = decoder->complaint ? decoder->complaint : "FFmpeg finds no sound in it";
    if (strstr(reason, "matches no streams"))
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s has no sound track", decoder->part.feed->name);
    return not_audio(decoder->part.feed, strstr(reason, "whitelist")
                                             ? "it is not one recording in a known format"
                                             : reason);
}

static wn_status open_coded(wn_arena *owner, wn_decoder *decoder, bool by_path,
                            wn_audio_info wanted, wn_arena *keeper, wn_audio_extras *extras) {
    wn_feed *output;
    wn_wav wav;
    WN_TRY(wn_decoding_start(owner, &decoder->part, by_path, wanted, &decoder->decoding, &output));
    decoder->decoded = wn_part_whole(output, 0);
    WN_TRY(wn_wav_open(owner, &decoder->decoded, &(wn_audio_extras){0}, &wav));
    if (!wav.samples_at)
        return refusal_of(decoder);
    decoder->decoded = wn_part_whole(output, 0);
    WN_TRY(open_bare(decoder, &decoder->decoded, wav.samples_at, wav.info));
    if (!wanted.channels)
        WN_TRY(wn_decoding_describe(keeper, decoder->decoding, &decoder->info, extras,
                                    &decoder->promised_seconds, &decoder->tracks));
    wn_decoding_let_go(decoder->decoding);
    return WN_OK;
}

wn_status wn_decoder_open(wn_arena *owner, wn_part part, wn_audio_kind kind, wn_audio_info before,
                          wn_arena *keeper, wn_audio_extras *extras, wn_decoder **out_decoder) {
    WN_TRY(create(owner, part, out_decoder));
    wn_decoder *decoder = *out_decoder;
    wn_wav wav = {0};
    int opus_rate = 0;
    if (kind == WN_KIND_FLAC)
        return open_flac(decoder, keeper, extras);
    if (kind == WN_KIND_OGG)
        WN_TRY(wn_ogg_open(&decoder->part, &opus_rate));
    if (kind == WN_KIND_WAV)
        WN_TRY(wn_wav_open(keeper, &decoder->part, extras, &wav));
    if (kind == WN_KIND_WAV && !wav.samples_at)
        return not_audio(part.feed, "the WAV has no format chunk before its samples");
    if (wav.info.encoding)
        return open_bare(decoder, &decoder->part, wav.samples_at, wav.info);
    wn_sound_extent extent = {0};
    if (kind == WN_KIND_PLAIN || kind == WN_KIND_CODED) {
        WN_TRY(wn_sound_extent_of(part.feed, &extent));
        decoder->part.promised_end = extent.end;
    }
    decoder->is_truncated = part.feed->path && decoder->part.promised_end > part.feed->size;
    if (kind == WN_KIND_PLAIN && extent.start && !(extent.end && part.feed->path))
        WN_TRY(open_extent(decoder, extent));
    if (!decoder->file && kind != WN_KIND_OGG && kind != WN_KIND_CODED && !wav.is_mpeg &&
        !wav.is_stale)
        WN_TRY(open_file(decoder, keeper, extras));
    if (decoder->file)
        return WN_OK;
    bool by_path = part.feed->path && !part.start && kind != WN_KIND_OGG && kind != WN_KIND_WAV;
    before.rate = before.rate ? before.rate : opus_rate;
    WN_TRY(open_coded(owner, decoder, by_path, before, keeper, extras));
    if (!by_path && kind != WN_KIND_CODED) /* The length is that of another link, or a false one. */
        decoder->promised_seconds = 0;
    return WN_OK;
}

static wn_status conclude(wn_decoder *decoder) {
    const char *name = decoder->part.feed->name;
    double seconds = (double)decoder->position / decoder->info.rate;
    if (decoder->decoding && !decoder->position) {
        wn_status refusal = refusal_of(decoder);
        if (decoder->complaint || wavenn_error_code(refusal) != WAVENN_INVALID)
            return refusal;
        wavenn_error_free(refusal);
    } else if (decoder->decoding) {
        WN_TRY(wn_label(wn_context(wn_decoding_finish(decoder->decoding, &decoder->complaint),
                                   "%s cannot be read past %.3f s", name, seconds),
                        WN_AUDIO_CLASS, WN_AUDIO_CONTINUITY));
    }
    decoder->is_truncated |= decoder->part.truncated ||
                             seconds < decoder->promised_seconds - LENGTH_SLACK ||
                             (!decoder->decoding && decoder->position < decoder->info.frames);
    decoder->next = decoder->part.next;
    /* libFLAC stops at its last frame, without a look at what follows. */
    for (wn_part *part = &decoder->part; decoder->samples == part && part->extend;) {
        wn_feed_let_go(part->feed, part->end);
        WN_TRY(part->extend(part));
        decoder->next = part->next;
    }
    return WN_OK;
}

wn_status wn_decoder_read(wn_decoder *decoder, float *frames, size_t capacity, size_t *out_count) {
    *out_count = (size_t)sf_readf_float(decoder->file, frames, (sf_count_t)capacity);
    decoder->position += (int64_t)*out_count;
    WN_TRY(take_failure(decoder));
    if (sf_error(decoder->file) && !decoder->is_drained)
        return WN_AUDIO_FAIL(
            WN_AUDIO_CONTINUITY, "%s is damaged at %.3f s (%s)", decoder->part.feed->name,
            (double)decoder->position / decoder->info.rate, sf_strerror(decoder->file));
    decoder->is_truncated |= sf_error(decoder->file) != 0;
    return *out_count < capacity ? conclude(decoder) : WN_OK;
}
