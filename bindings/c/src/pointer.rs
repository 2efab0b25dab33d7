//! Pointers and strings from C, checked as far as they can be.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;

use crate::status::{Failure, Result};

fn check<T>(pointer: *const T, name: &str) -> Result {
    match (pointer.is_null(), pointer.is_aligned()) {
        (true, _) => Err(Failure::argument(format_args!("`{name}` is null"))),
        (_, false) => Err(Failure::argument(format_args!("`{name}` is misaligned"))),
        _ => Ok(()),
    }
}

fn check_list<T>(pointer: *const T, count: i64, name: &str) -> Result<usize> {
    let fits = |&count: &usize| std::alloc::Layout::array::<T>(count).is_ok();
    match usize::try_from(count).ok().filter(fits) {
        None => Err(Failure::argument(format_args!("`{name}` cannot have {count} items"))),
        Some(0) => Ok(0),
        Some(count) => check(pointer, name).map(|()| count),
    }
}

pub unsafe fn borrow<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: a pointer that is not null is valid.
    check(pointer, name).map(|()| unsafe { &*pointer })
}

pub unsafe fn borrow_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: as above.
    check(pointer, name).map(|()| unsafe { &mut *pointer })
}

/// An empty list may be null.
pub unsafe fn list<'a, T>(pointer: *const T, count: i64, name: &str) -> Result<&'a [T]> {
    Ok(match check_list(pointer, count, name)? {
        0 => &[],
        // SAFETY: a pointer that is not null is valid for its count.
        count => unsafe { std::slice::from_raw_parts(pointer, count) },
    })
}

/// Places for answers. They hold zeros, and so null pointers, until the call has succeeded.
pub unsafe fn places<'a, T>(pointer: *mut T, count: i64, name: &str) -> Result<&'a mut [T]> {
    Ok(match check_list(pointer, count, name)? {
        0 => &mut [],
        // SAFETY: as in `list`, and zeros are a valid value of each type that is handed to C.
        count => unsafe {
            pointer.cast::<MaybeUninit<T>>().write_bytes(0, count);
            std::slice::from_raw_parts_mut(pointer, count)
        },
    })
}

pub unsafe fn place<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: the caller's contract is the same.
    Ok(&mut unsafe { places(pointer, 1, name) }?[0])
}

pub unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    check(pointer, name)?;
    // SAFETY: a string that is not null ends in a zero byte.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|error| Failure::argument(format_args!("`{name}` is not UTF-8: {error}")))
}

/// Frees what `Box::into_raw` gave, if anything.
pub unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        crate::status::guard(|| {
            // SAFETY: C hands back each pointer once.
            drop(unsafe { Box::from_raw(pointer) });
            Ok(())
        });
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no zero byte is left")
}
