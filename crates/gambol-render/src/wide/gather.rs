//! Reading sixteen scattered values at once. Indices are forced into range, so lanes that hold
//! nothing meaningful are harmless.

#![allow(unsafe_code)]

use super::*;

/// `table[index]` in each lane. The table must not be empty.
#[inline(always)]
fn gather<S: Simd>(table: &[i32], index: I<S>) -> I<S> {
    let simd = index.token();
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return I::load_array(simd, x86::gather_avx512(avx512, table, index.to_array()));
    } else if let Some(avx2) = simd.level().as_avx2() {
        return I::load_array(simd, x86::gather_avx2(avx2, table, index.to_array()));
    }
    I::load_array(simd, gather_one_by_one(table, index.to_array()))
}

#[inline(never)]
fn gather_one_by_one(table: &[i32], index: [i32; LANES]) -> [i32; LANES] {
    let last = last_index(table);
    index.map(|index| table[(index as u32).min(last) as usize])
}

#[inline(always)]
fn last_index(table: &[i32]) -> u32 {
    table.len().checked_sub(1).expect("a table is never empty").min(i32::MAX as usize) as u32
}

#[inline(always)]
pub fn gather_floats<S: Simd>(table: &[f32], index: I<S>) -> F<S> {
    gather(bytemuck::cast_slice(table), index).bitcast()
}

/// `table[index]` and `table[index + 1]` in each lane, for little more than the cost of one.
#[inline(always)]
pub fn gather_pairs<S: Simd>(table: &[i32], index: I<S>) -> (I<S>, I<S>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = index.token().level().as_avx2() {
        let [low, high] = x86::gather_pairs_avx2(avx2, table, index.to_array());
        return I::load_array(index.token(), low).deinterleave(I::load_array(index.token(), high));
    }
    (gather(&table[..table.len() - 1], index), gather(&table[1..], index))
}

/// `plane[index % 64]` in each lane. With AVX-512 a plane fits in registers, which beats a gather.
#[inline(always)]
pub fn lookup<S: Simd>(plane: &Plane, index: I<S>) -> F<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = index.token().level().as_avx512() {
        return F::load_array(index.token(), x86::lookup_avx512(avx512, plane, index.to_array()));
    }
    gather_floats(bytemuck::cast_slice(plane), index & 63)
}

/// `table[index]` in each lane, from a table that fits in one vector.
#[inline(always)]
pub fn pick<S: Simd>(table: &Ints, index: I<S>) -> I<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = index.token().level().as_avx512() {
        return I::load_array(index.token(), x86::pick_avx512(avx512, table, index.to_array()));
    }
    gather(&table.0, index & 15)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn gather_avx512(token: Avx512, table: &[i32], index: [i32; LANES]) -> [i32; LANES] {
            let index =
                _mm512_min_epu32(I::load_array(token, index).into(), _mm512_set1_epi32(last_index(table) as i32));
            // SAFETY: every index is now between 0 and the table's last.
            I::simd_from(token, unsafe { _mm512_i32gather_epi32::<4>(index, table.as_ptr()) }).to_array()
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn gather_avx2(token: Avx2, table: &[i32], index: [i32; LANES]) -> [i32; LANES] {
            let ([low, high], last): ([__m256i; 2], _) = (cast(index), _mm256_set1_epi32(last_index(table) as i32));
            let (low, high) = (_mm256_min_epu32(low, last), _mm256_min_epu32(high, last));
            // SAFETY: every index is now between 0 and the table's last.
            cast(unsafe {
                [_mm256_i32gather_epi32::<4>(table.as_ptr(), low), _mm256_i32gather_epi32::<4>(table.as_ptr(), high)]
            })
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn gather_pairs_avx2(token: Avx2, table: &[i32], index: [i32; LANES]) -> [[i32; LANES]; 2] {
            let (index, last): ([__m128i; 4], _) = (cast(index), _mm_set1_epi32(last_index(&table[1..]) as i32));
            let mut pairs = [_mm256_setzero_si256(); 4];
            for (pairs, index) in pairs.iter_mut().zip(index) {
                // SAFETY: every index is now between 0 and the table's last but one, and a gather needs no alignment.
                *pairs = unsafe { _mm256_i32gather_epi64::<4>(table.as_ptr().cast(), _mm_min_epu32(index, last)) };
            }
            cast(pairs)
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn lookup_avx512(token: Avx512, plane: &Plane, index: [i32; LANES]) -> [f32; LANES] {
            let index: __m512i = I::load_array(token, index).into();
            let low = _mm512_permutex2var_ps(plane[0].load(token).into(), index, plane[1].load(token).into());
            let high = _mm512_permutex2var_ps(plane[2].load(token).into(), index, plane[3].load(token).into());
            F::simd_from(token, _mm512_mask_blend_ps(_mm512_test_epi32_mask(index, _mm512_set1_epi32(32)), low, high))
                .to_array()
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn pick_avx512(token: Avx512, table: &Ints, index: [i32; LANES]) -> [i32; LANES] {
            I::simd_from(token, _mm512_permutexvar_epi32(I::load_array(token, index).into(), table.load(token).into()))
                .to_array()
        }
    );
}
