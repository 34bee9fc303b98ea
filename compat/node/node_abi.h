/* The few functions of node's that the addon calls. Node-API is a stable ABI, and declaring them
 * here lets the addon be built without node or its headers. Each napi_ call returns zero if it
 * succeeds. */
#ifndef COMPAT_NODE_ABI_H
#define COMPAT_NODE_ABI_H

#include <stddef.h>
#include <stdint.h>

typedef struct napi_env *napi_env;
typedef struct napi_value *napi_value;
typedef struct napi_callback_info *napi_callback_info;
typedef napi_value napi_callback(napi_env env, napi_callback_info call);

enum napi_type { NAPI_UNDEFINED, NAPI_NULL };
#define NAPI_AUTO_LENGTH SIZE_MAX

int napi_get_cb_info(napi_env env, napi_callback_info call, size_t *count, napi_value *arguments,
                     napi_value *self, void **data);
int napi_typeof(napi_env env, napi_value value, enum napi_type *type);
int napi_get_value_string_utf8(napi_env env, napi_value value, char *buffer, size_t size,
                               size_t *length);
int napi_create_string_utf8(napi_env env, const char *text, size_t length, napi_value *result);
int napi_create_function(napi_env env, const char *name, size_t length, napi_callback *callback,
                         void *data, napi_value *result);
int napi_set_named_property(napi_env env, napi_value object, const char *name, napi_value value);
int napi_throw_error(napi_env env, const char *code, const char *message);
int napi_throw_type_error(napi_env env, const char *code, const char *message);

/* Node-API cannot collect garbage. These are V8's, and NULL under another engine. */
__attribute__((weak)) void *v8_current_isolate(void) __asm__("_ZN2v87Isolate10GetCurrentEv");
__attribute__((weak)) void
v8_notify_low_memory(void *isolate) __asm__("_ZN2v87Isolate21LowMemoryNotificationEv");

#endif
