#include "plan/plan.h"

GBytes *plan_make(G_GNUC_UNUSED const struct module *module,
                  G_GNUC_UNUSED const struct plan_options *options)
{
    return NULL;
}
