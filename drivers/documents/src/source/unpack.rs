//! Undoes gzip, within the limits on size.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;

use crate::limits::{GZIP_RATIO_MAX, HELD_BYTES_MAX};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) fn unpacked(mut bytes: Box<dyn Read>, bytes_max: u64) -> io::Result<Box<dyn Read>> {
    let mut magic = Vec::new();
    bytes.by_ref().take(2).read_to_end(&mut magic)?;
    let gzipped = magic == GZIP_MAGIC;
    let stored = Rc::new(Cell::new(0));
    let counted = Counted { bytes: Cursor::new(magic).chain(bytes), count: stored.clone() };
    let bytes: Box<dyn Read> =
        if gzipped { Box::new(MultiGzDecoder::new(counted)) } else { Box::new(counted) };
    Ok(Box::new(Bounded { bytes, gzipped, stored, delivered: 0, bytes_max }))
}

pub(super) fn check_length(bytes: u64, bytes_max: u64) -> io::Result<()> {
    if bytes > bytes_max {
        return Err(io::Error::other(format!("it is over {} GiB", bytes_max >> 30)));
    }
    Ok(())
}

struct Counted<R> {
    bytes: R,
    count: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&read| self.count.set(self.count.get() + read as u64))
    }
}

struct Bounded {
    bytes: Box<dyn Read>,
    gzipped: bool,
    stored: Rc<Cell<u64>>,
    delivered: u64,
    bytes_max: u64,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer).map_err(|error| match self.gzipped {
            true => io::Error::new(error.kind(), format!("damaged or cut-off gzip data ({error})")),
            false => error,
        })?;
        self.delivered += read as u64;
        check_length(self.delivered, self.bytes_max)?;
        if self.delivered > (self.stored.get() * GZIP_RATIO_MAX).max(HELD_BYTES_MAX as u64) {
            let cause = format!("it unpacks to over {GZIP_RATIO_MAX} times its size");
            return Err(io::Error::other(cause));
        }
        Ok(read)
    }
}
