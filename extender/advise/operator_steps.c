/* As installed, the GPU Operator names no ConfigMap for the device plugin or the MIG manager. The
 * commands look up what it names, so they are right even where the nodes do not show that. */
#include "wording.h"

#define POLICIES "clusterpolicies.nvidia.com"
#define MIG_CONFIG_MAP "slicewise-mig-config"
#define DEFAULT_MIG_CONFIG_MAP "default-mig-parted-config"
#define FALLBACK_PLUGIN_CONFIG_MAP "device-plugin-configs"
#define THEN " &&\n"

static void put_kubectl(struct buffer *commands, const struct advice_report *report,
                        const char *verb)
{
    buffer_printf(commands, "kubectl %s -n ", verb);
    put_word(commands, report->config->plugin_namespace);
}

/* Sets $policy and $name. */
static void put_lookup(struct buffer *commands, const char *operand)
{
    buffer_printf(commands,
                  "policy=$(kubectl get " POLICIES " -o name)" THEN
                  "name=$(kubectl get \"$policy\" -o jsonpath='{.spec.%s.config.name}')" THEN,
                  operand);
}

/* `name` is expanded by the shell. */
static void put_naming(struct buffer *commands, const char *operand, const char *name)
{
    buffer_printf(commands,
                  "kubectl patch \"$policy\" --type merge "
                  "-p '{\"spec\":{\"%s\":{\"config\":{\"name\":\"%s\"}}}}'\n",
                  operand, name);
}

static void add_helm_caveat(struct wording *wording, const char *operand)
{
    buffer_printf(add_caveat(wording, "If Helm installed the GPU Operator, set "),
                  "%s.config.name in its values too, or an upgrade may undo it.", operand);
}

static void put_plugin_key(struct step *step, const struct advice_report *report,
                           const struct proposal *proposal)
{
    struct buffer *commands = &step->commands;

    put_plugin_config(&step->config, proposal);
    buffer_puts(commands, "{ ");
    put_kubectl(commands, report, "get configmap");
    buffer_puts(commands, " \"$name\" || ");
    put_kubectl(commands, report, "create configmap");
    buffer_puts(commands, " \"$name\"; }" THEN);
    put_kubectl(commands, report, "patch configmap");
    buffer_printf(commands, " \"$name\" --type merge -p '{\"data\":{\"%s\":\"",
                  proposal->label.value);
    for (const char *line = buffer_text(&step->config); *line; line += strcspn(line, "\n") + 1) {
        buffer_printf(commands, "%.*s\\n", (int)strcspn(line, "\n"), line);
    }
    buffer_puts(commands, "\"}}'" THEN);
    step->commands_hold_config = true;
}

static void add_plugin_step(struct wording *wording, const struct advice_report *report,
                            const struct proposal *proposal)
{
    const char *ours = report->config->plugin_config_map;
    struct step *step = add_step(
        wording, "The label works only if the ClusterPolicy's devicePlugin.config.name names a "
                 "ConfigMap with its key, and by default it names none. ");

    buffer_puts(&step->text, proposal->sharing.is_new ? "Add the key, and name" : "Name");
    buffer_puts(&step->text, " the ConfigMap unless one is named. Naming one restarts the device "
                             "plugin on every node, which then follows that label if it has it.");
    put_lookup(&step->commands, "devicePlugin");
    buffer_puts(&step->commands, "name=${name:-");
    put_word(&step->commands, *ours ? ours : FALLBACK_PLUGIN_CONFIG_MAP);
    buffer_puts(&step->commands, "}" THEN);
    if (proposal->sharing.is_new) {
        put_plugin_key(step, report, proposal);
    }
    put_naming(&step->commands, "devicePlugin", "'\"$name\"'");
    if (proposal->sharing.is_first) {
        add_helm_caveat(wording, "devicePlugin");
    }
}

/* Two nodes may get the same layout, and a key may stand only once. */
static bool is_new_layout(const struct advice_report *report, const struct proposal *proposal)
{
    for (const struct proposal *earlier = report->advice->proposals; earlier < proposal;
         earlier++) {
        if (same_text(earlier->label.value, proposal->label.value)) {
            return false;
        }
    }
    return proposal->kind == PROPOSAL_MIG_LAYOUT;
}

/* The file starts on a line of its own, so that it stays valid however far it is indented. */
static void add_mig_config_map(struct wording *wording, const struct advice_report *report)
{
    struct step *step = add_step(
        wording,
        "Create a ConfigMap for the MIG manager. It replaces the Operator's own layouts on "
        "every node, so it also holds all-disabled and those that nodes use now.");

    buffer_puts(&step->config, MIG_CONFIG_START);
    put_operator_layouts(&step->config, &report->advice->mig_manager);
    for (size_t i = 0; i < report->advice->proposal_count; i++) {
        if (is_new_layout(report, &report->advice->proposals[i])) {
            put_proposed_layout(&step->config, &report->advice->proposals[i]);
        }
    }
    put_kubectl(&step->commands, report, "create configmap");
    buffer_printf(&step->commands, " " MIG_CONFIG_MAP " --from-literal=config.yaml='\n%s'\n",
                  buffer_text(&step->config));
    step->commands_hold_config = true;
}

/* A command that fails unless the new ConfigMap has the layout. */
static void require_layout(struct buffer *commands, const struct advice_report *report,
                           const char *name)
{
    struct buffer key = {0};

    buffer_printf(&key, " %s:", name);
    put_kubectl(commands, report, "get configmap");
    buffer_puts(commands, " " MIG_CONFIG_MAP " -o jsonpath='{.data.config\\.yaml}' | grep -F ");
    put_word(commands, buffer_text(&key));
    buffer_puts(commands, THEN);
    buffer_free(&key);
}

static void ask_for_layout(struct buffer *text, const struct layout_in_use *layout)
{
    buffer_puts(text, " First copy the layout ");
    buffer_put_printable(text, layout->name);
    buffer_puts(text, " into it from the ConfigMap " DEFAULT_MIG_CONFIG_MAP " or ");
    buffer_put_printable(text, layout->node);
    buffer_puts(text, "-mig-config, for every card model that uses it: its nodes do not show what "
                      "it holds. The commands stop until it is there.");
}

static void add_mig_naming(struct wording *wording, const struct advice_report *report,
                           const struct proposal *proposal)
{
    struct step *step = add_step(wording, "Name it in the ClusterPolicy.");

    require_layout(&step->commands, report, proposal->label.value);
    for (const struct layout_in_use *layout = report->advice->mig_manager.layouts; layout;
         layout = layout->next) {
        if (!layout->card) {
            ask_for_layout(&step->text, layout);
            require_layout(&step->commands, report, layout->name);
        }
    }
    buffer_puts(&step->text, " If you have named a ConfigMap of your own, the commands stop: add "
                             "the slicewise- layouts to that one.");
    put_lookup(&step->commands, "migManager");
    buffer_puts(&step->commands,
                "case $name in ''|" DEFAULT_MIG_CONFIG_MAP "|" MIG_CONFIG_MAP ") ;;\n"
                "  *) echo \"Add the layouts to $name.\" >&2; false ;; esac" THEN);
    put_naming(&step->commands, "migManager", MIG_CONFIG_MAP);
    add_helm_caveat(wording, "migManager");
    add_caveat(wording, "The Operator's other layouts then no longer exist, on new nodes either. "
                        "Copy those that you will need from " DEFAULT_MIG_CONFIG_MAP " first.");
}

static void add_mig_steps(struct wording *wording, const struct advice_report *report,
                          const struct proposal *proposal)
{
    const struct proposal *first = report->advice->proposals;
    struct step *step = NULL;

    while (first->kind != PROPOSAL_MIG_LAYOUT) {
        first++;
    }
    if (report->advice->mig_manager.has_custom_config) {
        step = add_step(wording, "Add this layout to config.yaml in the MIG manager's ConfigMap, "
                                 "and keep the others. The command prints the ConfigMap's name.");
        buffer_puts(&step->commands, "kubectl get " POLICIES
                                     " -o jsonpath='{.items[*].spec.migManager.config.name}'\n");
    } else if (first != proposal) {
        step = add_step(wording, "The MIG manager needs this layout,");
        buffer_printf(&step->text, " which the first two steps of proposal %td give it.",
                      first - report->advice->proposals + 1);
    } else {
        add_mig_config_map(wording, report);
        add_mig_naming(wording, report, proposal);
        return;
    }
    buffer_puts(&step->config, MIG_CONFIG_START);
    put_proposed_layout(&step->config, proposal);
}

void add_operator_steps(struct wording *wording, const struct advice_report *report,
                        const struct proposal *proposal)
{
    if (proposal->kind == PROPOSAL_MIG_LAYOUT) {
        add_mig_steps(wording, report, proposal);
    } else if (proposal->sharing.is_new || proposal->sharing.is_first) {
        add_plugin_step(wording, report, proposal);
    }
}

/* A running pod sees a changed ConfigMap only after a minute or so, and fails on a name that it
 * does not find. */
void add_operand_restart(struct step *step, const struct advice_report *report,
                         const struct proposal *proposal)
{
    bool is_layout = proposal->kind == PROPOSAL_MIG_LAYOUT;
    struct buffer *commands = &step->commands;

    if (is_layout || proposal->sharing.is_new) {
        buffer_printf(&step->text, "Restart the node's %s, so that it reads the ConfigMap. ",
                      is_layout ? "MIG manager" : "device plugin");
        put_kubectl(commands, report, "delete pod");
        buffer_printf(commands, " -l %s --field-selector spec.nodeName=",
                      is_layout
                          ? "app=nvidia-mig-manager"
                          : "'app in (nvidia-device-plugin-daemonset,gpu-feature-discovery)'");
        put_word(commands, proposal->node);
        buffer_putc(commands, '\n');
    }
}
