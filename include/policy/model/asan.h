/* Defines HAS_ASAN in a build with AddressSanitizer, which GCC and Clang announce differently. */
#ifndef SLICEWISE_POLICY_MODEL_ASAN_H
#define SLICEWISE_POLICY_MODEL_ASAN_H

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_ASAN
#endif
#endif

#endif
