//! DLPack's structures, and what they describe.

use std::ffi::c_void;

use numfuse::{ArrayView, ArrayViewMut, DType, Kind, Layout};
use smallvec::SmallVec;

use crate::pointer::list;
use crate::status::{Failure, Result};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct DLDevice {
    device_type: i32,
    device_id: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct DLDataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: DLDevice,
    pub ndim: i32,
    pub dtype: DLDataType,
    pub shape: *mut i64,
    pub strides: *mut i64,
    pub byte_offset: u64,
}

#[repr(C)]
pub struct DLManagedTensor {
    pub dl_tensor: DLTensor,
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut DLManagedTensor)>,
}

impl DLDevice {
    /// cbindgen:ignore
    pub const CPU: DLDevice = DLDevice { device_type: 1, device_id: 0 };

    /// The CPU's own memory, and what CUDA or ROCm has pinned in it.
    fn is_host(self) -> bool {
        matches!(self.device_type, 1 | 3 | 11)
    }
}

impl From<DType> for DLDataType {
    fn from(dtype: DType) -> DLDataType {
        let code = match dtype.kind() {
            Kind::Signed => 0,
            Kind::Unsigned => 1,
            Kind::Float if dtype == DType::BFloat16 => 4,
            Kind::Float => 2,
            Kind::Complex => 5,
            Kind::Bool => 6,
            _ => unreachable!("{dtype} has no DLPack code"),
        };
        DLDataType { code, bits: dtype.bits() as u8, lanes: 1 }
    }
}

impl TryFrom<DLDataType> for DType {
    type Error = Failure;

    fn try_from(given: DLDataType) -> Result<DType> {
        DType::ALL.iter().copied().find(|&dtype| given == dtype.into()).ok_or_else(|| {
            let DLDataType { code, bits, lanes } = given;
            Failure::argument(format_args!("no dtype has code {code}, {bits} bits, {lanes} lanes"))
        })
    }
}

impl DLTensor {
    /// The length of each axis.
    pub unsafe fn extents(&self) -> Result<SmallVec<[usize; 8]>> {
        // This comes first, so that a wild count reads nothing.
        if !(0..=64).contains(&self.ndim) {
            return Err(Failure::argument(format_args!("`ndim` is {}, not 0 to 64", self.ndim)));
        }
        // SAFETY: `shape` has `ndim` items.
        let shape = unsafe { list(self.shape, self.ndim.into(), "shape") }?;
        let negative = |_| Failure::argument(format_args!("the shape {shape:?} is negative"));
        shape.iter().map(|&extent| usize::try_from(extent).map_err(negative)).collect()
    }

    unsafe fn layout(&self) -> Result<Layout> {
        // SAFETY: the caller's contract is the same.
        let (dtype, shape) = (DType::try_from(self.dtype)?, unsafe { self.extents() }?);
        if self.strides.is_null() {
            return Layout::row_major(dtype, &shape).map_err(Failure::argument);
        }
        // SAFETY: `strides` has `ndim` items.
        let strides = unsafe { list(self.strides, self.ndim.into(), "strides") }?;
        let in_bytes = |&stride: &i64| (stride as isize).checked_mul(dtype.size() as isize);
        let strides: Option<SmallVec<[isize; 8]>> = strides.iter().map(in_bytes).collect();
        Ok(Layout::strided(dtype, &shape, &strides.ok_or_else(out_of_reach)?))
    }

    /// The first element and the layout.
    unsafe fn locate(&self) -> Result<(*mut u8, Layout)> {
        if !self.device.is_host() {
            let device = self.device.device_type;
            return Err(Failure::argument(format_args!("device type {device} is not the CPU")));
        }
        // SAFETY: the caller's contract is the same.
        let layout = unsafe { self.layout() }?;
        if self.data.is_null() && !layout.is_empty() {
            return Err(Failure::argument("`data` is null"));
        }
        let first = self.data.addr() as i128 + i128::from(self.byte_offset);
        let addressable = |edge: isize| (0..=isize::MAX as i128).contains(&(first + edge as i128));
        if !layout.reach().is_some_and(|reach| addressable(reach.start) && addressable(reach.end)) {
            return Err(out_of_reach());
        }
        Ok((self.data.cast::<u8>().wrapping_add(self.byte_offset as usize), layout))
    }

    pub unsafe fn view(&self) -> Result<ArrayView<'_>> {
        // SAFETY: the elements of a valid tensor are readable.
        unsafe { self.locate().map(|(first, layout)| ArrayView::from_raw(first, layout)) }
    }

    pub unsafe fn view_mut(&self) -> Result<ArrayViewMut<'_>> {
        // SAFETY: the elements of an output are writable, and its call sees every overlap.
        unsafe { self.locate().map(|(first, layout)| ArrayViewMut::from_raw(first, layout)) }
    }
}

fn out_of_reach() -> Failure {
    Failure::argument("the shape, strides and offset reach outside the address space")
}
