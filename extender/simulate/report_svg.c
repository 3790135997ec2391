#include <math.h>

#include "simulate/report.h"

/* In pixels. */
enum {
    HEIGHT = 440,
    LEFT = 64,
    RIGHT = 600,
    TOP = 64,
    BOTTOM = 384,
    LEGEND_LEFT = RIGHT + 24,
    LEGEND_SAMPLE = 28,
    LEGEND_ROW = 20,
    CHARACTER_WIDTH = 8,
};

enum {
    LOAD_TICK = 10,
    MOST_REFUSED_TICKS = 6,
};

struct axes {
    double lowest_load;
    double highest_load;
    double refused_tick;
    int refused_ticks;
};

/* The least of 1, 2, 5, 10, 20... that covers `highest` in few enough ticks. */
static double round_tick(double highest)
{
    double least = highest / MOST_REFUSED_TICKS;
    double power = pow(10, floor(log10(least)));
    double ratio = least / power;

    if (ratio <= 2) {
        return ratio <= 1 ? power : 2 * power;
    }
    return ratio <= 5 ? 5 * power : 10 * power;
}

static struct axes fit_axes(const struct report *report)
{
    double highest = 1;

    for (size_t point = 0; point < CURVE_POINTS; point++) {
        for (size_t i = 0; i < report->study->policy_count; i++) {
            highest = fmax(highest, report->curve[point].metrics[i][METRIC_REFUSED].max);
        }
    }
    double tick = round_tick(highest);
    return (struct axes){report->curve[0].load, report->curve[CURVE_POINTS - 1].load, tick,
                         (int)ceil(highest / tick)};
}

static double x_of(const struct axes *axes, double load)
{
    double along = (load - axes->lowest_load) / (axes->highest_load - axes->lowest_load);

    return LEFT + (RIGHT - LEFT) * along;
}

static double y_of(const struct axes *axes, double refused)
{
    return BOTTOM - (BOTTOM - TOP) * refused / (axes->refused_tick * axes->refused_ticks);
}

static void put_axes(struct buffer *svg, const struct axes *axes)
{
    for (int tick = 0; tick <= axes->refused_ticks; tick++) {
        double refused = tick * axes->refused_tick;
        double y = y_of(axes, refused);

        buffer_printf(svg, "<path d='M%d %.1fH%d' stroke='%s'/>\n", LEFT, y, RIGHT,
                      tick == 0 ? "#555" : "#e3e3e3");
        buffer_printf(svg, "<text x='%d' y='%.1f' text-anchor='end'>%g%%</text>\n", LEFT - 8, y + 4,
                      refused);
    }
    for (int load = (int)axes->lowest_load; load <= (int)axes->highest_load; load += LOAD_TICK) {
        double x = x_of(axes, load);

        buffer_printf(svg, "<path d='M%.1f %dv5' stroke='#555'/>\n", x, BOTTOM);
        buffer_printf(svg, "<text x='%.1f' y='%d' text-anchor='middle'>%d%%</text>\n", x,
                      BOTTOM + 20, load);
    }
    buffer_printf(svg,
                  "<text x='%d' y='%d' text-anchor='middle'>Load: GPUs asked for, as a share of "
                  "the cluster's</text>\n",
                  (LEFT + RIGHT) / 2, BOTTOM + 42);
}

static void put_escaped(struct buffer *svg, const char *text)
{
    struct buffer printable = {0};

    buffer_put_printable(&printable, text);
    for (const char *at = buffer_text(&printable); *at; at++) {
        if (strchr("<>&", *at)) {
            buffer_printf(svg, "&#%d;", *at);
        } else {
            buffer_putc(svg, *at);
        }
    }
    svg->failed |= printable.failed;
    buffer_free(&printable);
}

struct pen {
    const char *colour;
    const char *dashes;
    double width;
};

/* Okabe and Ito's colours, and dashes too, so that lines differ without colour. */
static struct pen pen_for(const struct study *study, size_t index)
{
    static const struct pen baselines[] = {
        [POLICY_STOCK] = {"#d55e00", "none", 1.5},   [POLICY_TUNED] = {"#e69f00", "8 3", 1.5},
        [POLICY_BEST_FIT] = {"#cc79a7", "4 3", 1.5}, [POLICY_FGD] = {"#009e73", "8 3 2 3", 1.5},
        [POLICY_POOLED] = {"#555555", "2 3", 1.5},
    };
    static const char *const colours[] = {"#0072b2", "#56b4e9", "#000000", "#7b3294"};
    static const char *const dashes[] = {"none", "10 4", "3 3", "10 3 3 3"};
    const size_t variety = sizeof colours / sizeof *colours;
    size_t earlier = 0;

    if (study->policies[index].kind != POLICY_SLICEWISE) {
        return baselines[study->policies[index].kind];
    }
    for (size_t i = 0; i < index; i++) {
        earlier += study->policies[i].kind == POLICY_SLICEWISE;
    }
    return (struct pen){colours[earlier % variety], dashes[earlier / variety], 2.5};
}

static void put_point(struct buffer *svg, const struct axes *axes, double load, double refused)
{
    buffer_printf(svg, "%.1f,%.1f ", x_of(axes, load), y_of(axes, refused));
}

static void put_band(struct buffer *svg, const struct axes *axes, const struct report *report,
                     size_t index)
{
    const struct comparison *curve = report->curve;

    buffer_printf(svg, "<polygon fill='%s' fill-opacity='0.12' points='",
                  pen_for(report->study, index).colour);
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        put_point(svg, axes, curve[i].load, curve[i].metrics[index][METRIC_REFUSED].max);
    }
    for (size_t i = CURVE_POINTS; i-- > 0;) {
        put_point(svg, axes, curve[i].load, curve[i].metrics[index][METRIC_REFUSED].min);
    }
    buffer_puts(svg, "'/>\n");
}

static void put_line(struct buffer *svg, const struct axes *axes, const struct report *report,
                     size_t index)
{
    const struct comparison *curve = report->curve;
    struct pen pen = pen_for(report->study, index);
    int legend_y = TOP + LEGEND_ROW * (int)index;

    buffer_printf(svg, "<g fill='none' stroke='%s' stroke-dasharray='%s' stroke-width='%g'>",
                  pen.colour, pen.dashes, pen.width);
    buffer_puts(svg, "<polyline points='");
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        put_point(svg, axes, curve[i].load, curve[i].metrics[index][METRIC_REFUSED].mean);
    }
    buffer_printf(svg, "'/><path d='M%d %dh%d'/></g>\n", LEGEND_LEFT, legend_y, LEGEND_SAMPLE);
    buffer_printf(svg, "<text x='%d' y='%d'>", LEGEND_LEFT + LEGEND_SAMPLE + CHARACTER_WIDTH,
                  legend_y + 4);
    put_escaped(svg, report->study->policies[index].name);
    buffer_puts(svg, "</text>\n");
}

static size_t width_with_legend(const struct study *study)
{
    size_t longest = 0;

    for (size_t i = 0; i < study->policy_count; i++) {
        size_t length = strlen(study->policies[i].name);
        longest = length > longest ? length : longest;
    }
    return LEGEND_LEFT + LEGEND_SAMPLE + CHARACTER_WIDTH * (longest + 2);
}

void report_write_svg(const struct report *report, struct buffer *output)
{
    const struct study *study = report->study;
    struct axes axes = fit_axes(report);
    size_t width = width_with_legend(study);

    buffer_printf(output,
                  "<svg xmlns='http://www.w3.org/2000/svg' width='%zu' height='%d' "
                  "viewBox='0 0 %zu %d' font-family='sans-serif' font-size='13' fill='#222'>\n"
                  "<title>GPU demand refused against load</title>\n"
                  "<rect width='100%%' height='100%%' fill='white'/>\n",
                  width, HEIGHT, width, HEIGHT);
    buffer_printf(output,
                  "<text x='%d' y='24' font-size='16' font-weight='bold'>GPU demand refused %s"
                  "</text>\n<text x='%d' y='44' fill='#555'>Lower is better. Mean and range of "
                  "%zu seed%s.</text>\n",
                  LEFT, study->churns ? "under churn" : "as the cluster fills", LEFT, study->seeds,
                  study->seeds == 1 ? "" : "s");
    put_axes(output, &axes);
    for (size_t i = 0; i < study->policy_count; i++) {
        put_band(output, &axes, report, i);
    }
    for (size_t i = 0; i < study->policy_count; i++) {
        put_line(output, &axes, report, i);
    }
    buffer_puts(output, "</svg>\n");
}
