/* Each function allocates only through one of GLib's containers. */
#include <glib.h>

#define APART __attribute__((noinline))

static void *volatile kept[4];

APART static void fill_table(void)
{
    kept[0] = g_hash_table_new(NULL, NULL);
    for (int i = 1; i < 5000; i++)
        g_hash_table_add(kept[0], GINT_TO_POINTER(i));
}

APART static void fill_string(void)
{
    kept[1] = g_string_new(NULL);
    for (int i = 0; i < 5000; i++)
        g_string_append_printf(kept[1], "%20d", i);
}

APART static void fill_list(void)
{
    for (int i = 0; i < 5000; i++)
        kept[2] = g_list_prepend(kept[2], NULL);
}

APART static void fill_array(void)
{
    kept[3] = g_ptr_array_new();
    for (int i = 0; i < 5000; i++)
        g_ptr_array_add(kept[3], NULL);
}

int main(void)
{
    fill_table();
    fill_string();
    fill_list();
    fill_array();
    return 0;
}
