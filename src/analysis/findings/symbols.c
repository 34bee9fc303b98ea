/* The modules whose code answers for much and lacks names or lines, and how to get those. */
#include "analysis/findings/findings.h"
#include "base/text.h"

#include <string.h>

enum { MOST_NAMED_MODULES = 3 };
enum code { CODE_ANY, CODE_RUST, CODE_GENERATED, CODE_NODE, CODE_JAVA };

#define NOTABLE_SHARE 0.01

static const struct hint {
    enum module_symbols symbols;
    enum code code;
    const char *lack, *remedy;
} hints[] = {
    {SYMBOLS_MISSING, CODE_ANY, "Not found", "Report with --sysroot DIR or --debug-dir DIR."},
    {SYMBOLS_MISMATCHED, CODE_ANY, "Changed since it was recorded",
     "Report with --sysroot DIR or --debug-dir DIR of the recorded build."},
    {SYMBOLS_STRIPPED, CODE_ANY, "Stripped",
     "For names and lines, install debug symbols or set DEBUGINFOD_URLS, and report again."},
    {SYMBOLS_FUNCTIONS, CODE_ANY, "No line numbers", "Build with -g, or install debug symbols."},
    {SYMBOLS_LINES, CODE_ANY, "No line numbers in part", "Build all of it with -g."},
    {SYMBOLS_FUNCTIONS, CODE_RUST, "No line numbers", "Build with -g, or in Cargo with debug = 1."},
    {SYMBOLS_MISSING, CODE_GENERATED, "No names for generated code",
     "Have the runtime write this map."},
    {SYMBOLS_UNTRIED, CODE_NODE, "No names for JavaScript's functions",
     "Record node --perf-basic-prof --interpreted-frames-native-stack."},
    {SYMBOLS_UNTRIED, CODE_JAVA, "No names for Java's methods",
     "Record java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
     "-XX:+PreserveFramePointer."},
};

/* Its largest share of any total that a report leads with. */
static double share_of(const struct findings *findings, const struct site *site)
{
    const enum metric metrics[] = {METRIC_PEAK, METRIC_LIVE, METRIC_LEAKED, findings->metric};
    const struct totals *totals = &findings->totals[site->space];
    double share = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
        if (metrics[i] != METRIC_PEAK || site->process.index == totals->largest.index)
            share = MAX(share, (double)metric_value(metrics[i], &site->account) /
                                   (double)MAX(metric_value(metrics[i], &totals->all), 1));
    return share;
}

/* By module id, for g_free(): the share of the sites that it heads without a line. Generated code
 * heads few, and counts wherever it is the nearest such caller. */
static double *weigh_modules(struct findings *findings)
{
    const struct profile *profile = findings->selection->profile;
    bool any_generated = false, with_mappings = findings_get(findings, FINDING_MAPPINGS);
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
        any_generated |= profile_module(profile, id)->generated;
    g_autofree uint32_t *generated = any_generated ? g_new0(uint32_t, profile->stacks->len) : NULL;
    for (struct stack_id id = {1}; any_generated && id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        struct module_id module = profile_frame(profile, stack->frame)->module;
        generated[id.index] = profile_module(profile, module)->generated
                                  ? module.index
                                  : generated[stack->caller.index];
    }
    double *shares = g_new0(double, profile->modules->len);
    struct selection mapped = *findings->selection;
    mapped.space = with_mappings ? SPACE_MAPPED : mapped.space;
    for (struct site_id id = {1}; id.index < selection_sites(findings->selection)->len;
         id.index++) {
        headings_look_ahead(&findings->paths->headings, id);
        const struct site *site = selection_site(findings->selection, id);
        double share = share_of(findings, site);
        if (!share ||
            !selection_has_site(site->space == SPACE_MAPPED ? &mapped : findings->selection, site))
            continue;
        struct heading heading = headings_find(&findings->paths->headings, site);
        if (heading.own && (!heading.place->file ||
                            machine_of_module(profile_module(profile, heading.place->module))))
            shares[heading.place->module.index] += share;
        if (generated && !heading.scripted)
            shares[generated[site->stack.index]] += share;
    }
    return shares;
}

/* Rust's threads all start in its runtime, which is linked in with its names. */
static bool is_rust(const struct profile *profile, struct module_id module)
{
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        const char *name = frame->module.index == module.index && frame->location_count
                               ? profile_location(profile, frame->first_location)->function
                               : NULL;
        if (name && (strstr(name, "__rust_") || g_str_has_prefix(name, "std::rt::")))
            return true;
    }
    return false;
}

static const char *remedy_of(const struct profile *profile, const struct hint *hint)
{
    if (profile->log && hint->symbols <= SYMBOLS_MISMATCHED)
        return "For lines, name the build that was logged with --exe FILE, or its process with "
               "--pid PID.";
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (hint->symbols == SYMBOLS_STRIPPED && servers && *servers)
        return "For names and lines, install debug symbols and report again; DEBUGINFOD_URLS "
               "brought none.";
    return hint->remedy;
}

static bool has_machine(const struct profile *profile)
{
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
        if (machine_of_module(profile_module(profile, id)))
            return true;
    return false;
}

static bool has_perf_map(const struct profile *profile)
{
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
        if (profile_module(profile, id)->generated &&
            profile_module(profile, id)->symbols >= SYMBOLS_FUNCTIONS)
            return true;
    return false;
}

static bool hint_fits(const struct hint *hint, const struct profile *profile, struct module_id id)
{
    const struct module *module = profile_module(profile, id);
    /* Their users want the names of their own code, and do not build the machine. */
    enum machine machine = machine_of_module(module);
    if (machine)
        return hint->code == (machine == MACHINE_NODE ? CODE_NODE : CODE_JAVA) &&
               !has_perf_map(profile);
    if (module->generated && has_machine(profile) && !has_perf_map(profile))
        return false;
    /* Rust's standard library brings lines of its own, whatever the crate was built with. */
    if (module->symbols >= SYMBOLS_FUNCTIONS && !module->generated && is_rust(profile, id))
        return hint->code == CODE_RUST;
    return hint->symbols == module->symbols &&
           hint->code == (module->generated ? CODE_GENERATED : CODE_ANY);
}

static void find_other_builds(struct findings *findings, const double *shares)
{
    const struct profile *profile = findings->selection->profile;
    uint32_t count = 0;
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++) {
        const struct module *module = profile_module(profile, id);
        if (module->other_build && shares[id.index] >= NOTABLE_SHARE &&
            ++count <= MOST_NAMED_MODULES)
            findings_add(
                findings,
                (struct finding){FINDING_SYMBOLS, true, 1,
                                 .remedy = "Report with --debug-dir DIR of the recorded build."},
                "Not used: %s is of another build of %s.", module->other_build,
                text_basename(module->path));
    }
}

void find_missing_symbols(struct findings *findings)
{
    const struct profile *profile = findings->selection->profile;
    g_autofree double *shares = weigh_modules(findings);
    for (const struct hint *hint = hints; hint < hints + G_N_ELEMENTS(hints); hint++) {
        g_autoptr(GString) names = g_string_new(NULL);
        uint32_t count = 0;
        for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
            if (shares[id.index] >= NOTABLE_SHARE && hint_fits(hint, profile, id) &&
                ++count <= MOST_NAMED_MODULES)
                g_string_append_printf(names, "%s%s", count > 1 ? ", " : "",
                                       text_basename(profile_module(profile, id)->path));
        if (count > MOST_NAMED_MODULES)
            g_string_append_printf(names, " and %u more", count - MOST_NAMED_MODULES);
        if (count)
            findings_add(
                findings,
                (struct finding){FINDING_SYMBOLS, true, count, .remedy = remedy_of(profile, hint)},
                "%s: %s.", hint->lack, names->str);
    }
    find_other_builds(findings, shares);
}
