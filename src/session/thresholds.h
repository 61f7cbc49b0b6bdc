/* Every threshold that a gate judges by, each with its reason. docs/gates.md has the same table.
 * Ratios in decibels are of signal to noise. */
#ifndef WN_SESSION_THRESHOLDS_H
#define WN_SESSION_THRESHOLDS_H

/* Groups (session/groups.h). */

/* Channels this many times fainter than the others have a range of their own: on a shared scale
 * they would lose three bits. For the same reason offsets count as signal up to this many times
 * the spread, and no further. */
#define WN_GROUP_SPAN 8.0

/* A channel this many times fainter than its layer's loudest is switched off, as pruning leaves
 * it. Scores beside boxes in pixels are under 1,000 times fainter. */
#define WN_SWITCHED_OFF 4096.0

/* Fewer than one in so many of a layer's channels are the tail of its range, and no group. */
#define WN_STRAGGLERS 32

/* A spread that is taken from fewer values is chance. */
#define WN_LEAST_SAMPLES 8

/* A constant below this is a mask, which need only stay far below the rest. Exporters write -1e4,
 * -1e9, the lowest float or minus infinity. */
#define WN_MASK_LEVEL (-5000.0)

/* A number below this is taken for a mask wherever it stands: no signal is that large. */
#define WN_VAST_MASK (-1e8)

/* The least signal of a group that may rightly be silent, as a sum of squares: one certain score.
 */
#define WN_SILENCE 1.0

/* Ruin, which fails whatever a task's measure says. */

/* A dead group has 0 dB, one at half its gain 6 dB, and healthy 8-bit logits 15 dB or more. */
#define WN_RUIN_DB 10.0

/* Half of it is noise. This is ruin for one channel, for scores that their source's own rounding
 * leaves as noisy, and for what a Softmax gives, which enlarges the errors of a doubtful answer by
 * about 7 dB. */
#define WN_NOISE_DB 3.0

/* A ruined channel's error is also this many times its group's median: over a plane, and where a
 * run gives it one value. Of a thousand healthy classes the worst has five times the median. */
#define WN_STANDS_OUT 3.0
#define WN_STANDS_OUT_ALONE 8.0

/* The task's gate. */

/* Of top classes or decisions. Inputs that the source model itself finds doubtful are about one in
 * 20. */
#define WN_DEFAULT_MIN_AGREEMENT 0.95

/* Of the boxes that either model finds. A loss counts, and so does a new box: this allows one in 20
 * of each. */
#define WN_DEFAULT_MIN_BOXES 0.9

/* Of the pixels in either mask. A disc that is 130 pixels wide loses this with its outline. */
#define WN_DEFAULT_MIN_MASK_OVERLAP 0.97

/* Two boxes show one object from this intersection over union on, as PASCAL VOC has it. */
#define WN_MATCHED_BOX_OVERLAP 0.5

/* Two answers tie if the source's logits for them are this close, which is odds of 52.5 to 47.5.
 * That is about one step of 8-bit logits. */
#define WN_TIE_LOG_ODDS 0.1

/* Two scores of a box tie if they are this close: at a threshold of 0.25 to 0.65 that is 0.13 to
 * 0.16 in logits. Its two outlines must also overlap this much, which a shift by a tenth does. */
#define WN_TIE_BOX_SCORE 0.03
#define WN_TIE_BOX_OVERLAP 0.8

/* For each group, where no task has a measure: errors of a tenth of the signal. */
#define WN_DEFAULT_MIN_TASK_SNR 20.0

/* An agreement this low, like a ratio under WN_RUIN_DB, accepts ruin by name. */
#define WN_RUIN_AGREEMENT 0.5

/* The quantiser. */

/* Mixed precision aims to pass the task's gate with errors this many times larger, either way. So
 * a few inputs show what many would, and the package has a margin: 12 dB where a ratio decides. */
#define WN_AMPLE_GAIN 4.0

/* The last decibels cost the most. So past so many times the estimated cycles of plain 8 bits, it
 * settles for this gain; but not for a mask, whose overlap hides what a small one loses. */
#define WN_LEAST_GAIN 2.0
#define WN_FAIR_PRICE 1.6

/* A value stays float if 16 bits for it alone leave the outputs less, and the aim is missed: four
 * such miss the task's gate at the ample gain. Sound values have 50 dB and more. */
#define WN_LEAST_WIDE_DB 38.0

/* The inputs that `import` holds back are few. It refuses if their answers miss the agreement by
 * this many deviations of chance: for 0.95, by three of 16 or by nine of 90. */
#define WN_CHANCE_DEVIATIONS 2.0

/* What 16 bits must gain over 8 with one scale. Not rounding at all gains 3 dB by itself, and at
 * this the one scale has added half of the model's own noise. */
#define WN_WIDENING_GAIN_DB 4.0

/* The gates of the NPU and of the host's engines. */

/* A float is close when it is finite and |error| <= ABSOLUTE + RELATIVE * |reference|. The NPU's
 * tables may use half of that. */
#define WN_GATE_ABSOLUTE 0.02
#define WN_GATE_RELATIVE 0.02

/* And each group is this close, with no error above RELATIVE times its largest value. That is what
 * those two numbers ask of a signal near 1. */
#define WN_CLOSE_DB 30.0

/* What is not close may be this much further off than the oracle with rounding errors put in, and
 * its worst error this many times as large: an honest engine rounds in other places. */
#define WN_ROUNDING_MARGIN_DB 6.0
#define WN_ROUNDING_OUTLIER 4.0

/* The errors are drawn anew up to so many times, and more often for a narrow miss of a small group,
 * whose few values can be lucky in every one of eight draws. */
#define WN_DRAWS 8
#define WN_MOST_DRAWS 32

/* The share of integers that are put a step off. Two independent roundings of one value differ in
 * one of six, and the NPU's conversions to int16 in one of eight. */
#define WN_STEP_CHANCE 0.125

/* The error that is put into a float32 result, relative to its terms: five of its 24 bits, which a
 * long sum or Winograd's transform can cost. */
#define WN_HOST_PRECISION 0x1p-19

/* FP16 must leave each group of an output what a quantisation must. */
#define WN_LEAST_HALF_DB WN_DEFAULT_MIN_TASK_SNR

/* The diagnosis. */

/* A layer is blamed if its rounding alone leaves the outputs less: four such miss the task's gate.
 */
#define WN_COSTLY_LAYER_DB 26.0

#endif
