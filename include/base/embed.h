/* EMBED(name, "path") defines `const char name[]` as a file's text, read when the program is built.
 * The path is from the top of the tree. List the file in the Makefile, so that make sees edits. */
#ifndef SLICEWISE_BASE_EMBED_H
#define SLICEWISE_BASE_EMBED_H

#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global " #name "\n"                                                                  \
            ".hidden " #name "\n" #name ":\n"                                                      \
            ".incbin \"" path "\"\n"                                                               \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char(name)[]

#endif
