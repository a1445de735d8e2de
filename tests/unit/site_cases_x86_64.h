/* Functions that are only ever decoded. A label NAME_x marks a place that a test expects. */
#define FUNCTION(name, code)                                                                       \
	__asm__(".pushsection .text\n.p2align 4\n.type " #name ", @function\n" #name ":\n"         \
		".cfi_startproc\n" code "\n.cfi_endproc\n.size " #name ", .-" #name "\n"           \
		".popsection")
#define MARK(name) ".type " #name ", @function\n" #name ": "
#define PUSH "push %rbx; .cfi_def_cfa_offset 16;"
#define POP "pop %rbx; .cfi_def_cfa_offset 8;"

/* clang-format off */
FUNCTION(leaf, "mov %edi, %eax;" MARK(leaf_ret) "ret");
FUNCTION(marked, "endbr64; sub $24, %rsp; test %edi, %edi;" MARK(marked_x)
	 "je 1f; nop; 1: add $24, %rsp; ret");
FUNCTION(clobbers, "endbr64; xor %esi, %esi;" PUSH POP "ret");
FUNCTION(touches, "endbr64; movb $1, (%rdi);" PUSH POP "ret");
FUNCTION(peeks, "endbr64; mov (%rdi), %eax;" PUSH POP "ret");
FUNCTION(loops, "endbr64; 1: dec %eax; jne 1b; ret");
FUNCTION(restarts, "1: dec %edi; jne 1b; ret");
FUNCTION(shares, "jmp .Lshared");
FUNCTION(shared, "mov %rdi, %rax; .Lshared:" PUSH POP "ret");
FUNCTION(long_nop, ".byte 0x0f, 0x1f, 0x44, 0, 0;" MARK(long_nop_x) "mov %edi, %eax; ret");
FUNCTION(vector, "vpor %xmm1, %xmm0, %xmm0;" MARK(vector_x) "ret");
FUNCTION(locked, "lock xadd %edi, (%rsi); ret");
FUNCTION(wide, "nop; vpternlogd $0xc3, 0xc3(%rdi), %zmm1, %zmm2; kmovq %k1, %rax;"
	 "vpdpbusd %zmm3, %zmm0, %zmm0; rdsspq %rax;" MARK(wide_ret) "ret");

FUNCTION(tail, "test %edi, %edi; jne leaf;" MARK(tail_ret) "ret");
FUNCTION(by_pointer, PUSH POP "jmp *%rdi");
FUNCTION(by_plt, "jmp getppid@PLT");
FUNCTION(computed, PUSH "jmp *%rdi;" POP MARK(computed_ret) "ret");
FUNCTION(table, "lea .Ltable(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax;"
	 MARK(table_a) ".La: ret;" MARK(table_b) ".Lb: ret;"
	 ".pushsection .rodata; .Ltable: .long .La - .Ltable, .Lb - .Ltable, 0; .popsection");
FUNCTION(hot, PUSH "test %edi, %edi; je .Lcold;" POP MARK(hot_ret) "ret");
__asm__(".pushsection .text; .cfi_startproc; .cfi_def_cfa_offset 16; .Lcold:" POP
	MARK(cold_ret) "ret; .cfi_endproc; .popsection");
FUNCTION(retpoline, "call 2f; 1: pause; lfence; jmp 1b; 2: mov %rdi, (%rsp); ret");
FUNCTION(by_retpoline, "jmp retpoline");
FUNCTION(return_thunk, "call 2f; 1: pause; lfence; jmp 1b; 2: lea 8(%rsp), %rsp; ret");
FUNCTION(by_thunk, "nop;" MARK(by_thunk_ret) "jmp return_thunk");
FUNCTION(falls, "nop; mov %edi, %eax");
FUNCTION(hides_ret, "jmp 1f; .byte 0xc3; 1:" MARK(hides_ret_ret) "ret");
FUNCTION(derails, "jmp 1f; .byte 0xb8; 1: nop; nop; nop; ret; ret");

FUNCTION(branches, PUSH "call *%rdi; test %eax, %eax;" MARK(branches_below) "jb 2f; js 1f;"
	 "call *%rdi;" MARK(branches_jump) "jmp 2f; 1: call *%rdi;" MARK(branches_stepped)
	 "xor %eax, %eax; 2:" POP "ret");
FUNCTION(canary, "sub $24, %rsp; call *%rdi; cmp %rax, %rdx;" MARK(canary_x)
	 "jne 1f; add $24, %rsp; ret; 1: ud2");
FUNCTION(signed_order, PUSH "call *%rdi; jl 1f; call *%rdi; 1:" POP "ret");
FUNCTION(straight, PUSH "call *%rdi;" POP "ret");

FUNCTION(caller, PUSH "1: call leaf;" MARK(first) "dec %ebx;" MARK(first_x) "jne 1b;"
	 "je 2f; call leaf;" MARK(joined) "2: dec %ebx; jne 1b;"
	 "call leaf;" MARK(later_join) "dec %ebx; 3: dec %ecx;" MARK(later_join_x) "jne 3b;"
	 "call leaf;" MARK(before_call) "xor %eax, %eax;" MARK(before_call_x) "call leaf;"
	 MARK(last) "mov $0xe8, %eax;" MARK(no_call) POP MARK(last_x) "jmp tail");
/* clang-format on */
