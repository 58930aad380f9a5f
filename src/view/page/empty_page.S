// What web/bundle.js makes, as a C string.
  .section .rodata
  .globl cairn_empty_page
  .hidden cairn_empty_page
cairn_empty_page:
  .incbin CAIRN_PAGE
  .byte 0

  .section .note.GNU-stack, "", %progbits
