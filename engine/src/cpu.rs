//! The two instructions that std does not offer: the cycle counter and the prefetch.

pub(crate) use arch::{cycles, has_steady_cycles, prefetch};

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod arch {
    use std::arch::x86_64::{__cpuid, _MM_HINT_T0, _mm_prefetch, _rdtsc};

    /// Whether [`cycles`] counts at one rate through every power state (an invariant TSC).
    #[allow(unused_unsafe, reason = "`__cpuid` is safe only in newer toolchains")]
    pub(crate) fn has_steady_cycles() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        const INVARIANT_TSC: u32 = 1 << 8;
        // SAFETY: every x86-64 processor has `cpuid`.
        unsafe {
            __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT_TSC != 0
        }
    }

    #[inline]
    pub(crate) fn cycles() -> u64 {
        // SAFETY: every x86-64 processor has `rdtsc`.
        unsafe { _rdtsc() }
    }

    #[inline]
    pub(crate) fn prefetch<T>(address: *const T) {
        // SAFETY: a prefetch is a hint, harmless for any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
mod arch {
    pub(crate) fn has_steady_cycles() -> bool {
        false
    }

    pub(crate) fn cycles() -> u64 {
        0
    }

    pub(crate) fn prefetch<T>(_address: *const T) {}
}
