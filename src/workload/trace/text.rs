//! From a file's bytes to UTF-8 text whose lines end in `\n`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use flate2::bufread::MultiGzDecoder;

pub(super) const BUFFER_BYTES: usize = 64 * 1024;

/// The first bytes of files that get taken for CSV.
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "an Excel workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ\0", "compressed with xz"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"PAR1\x15", "a Parquet file"),
];

type Bytes = Box<dyn BufRead + Send>;

fn open_bytes(path: &Path) -> io::Result<Bytes> {
    // Opening a pipe could block, and a trace is read more than once.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    let start = file.fill_buf()?;
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(io::Error::other(format!(
            "it is {format}; save it as CSV, plain or with gzip"
        )));
    }
    Ok(if start.starts_with(b"\x1f\x8b") {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(file)))
    } else {
        Box::new(file)
    })
}

/// The encoding that the start of the file shows, if it shows one.
pub(super) fn evident_encoding(path: &Path) -> io::Result<Option<&'static Encoding>> {
    let mut start = Vec::new();
    open_bytes(path)?.take(1024).read_to_end(&mut start)?;
    if let Some((encoding, _)) = Encoding::for_bom(&start) {
        return Ok(Some(encoding));
    }
    // In UTF-16, every second byte of digits and delimiters is zero.
    let zeros = |first| start.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    let mostly = |these: usize, those: usize| these > start.len() / 8 && these > 4 * those;
    Ok(match (zeros(0), zeros(1)) {
        (even, odd) if mostly(odd, even) => Some(UTF_16LE),
        (even, odd) if mostly(even, odd) => Some(UTF_16BE),
        _ => None,
    })
}

/// Whether the file stops being UTF-8 in the way that GB18030 does.
///
/// Most Western text is valid GB18030 too, so validity alone would turn `Zürich` into Chinese.
pub(super) fn looks_like_gb18030(path: &Path) -> io::Result<bool> {
    let mut text = Text::open(path, UTF_8)?;
    if io::copy(&mut text, &mut io::sink()).is_ok() {
        return Ok(false);
    }
    let sample = text.bytes.fill_buf()?;
    let high_runs = || sample.split(u8::is_ascii).map(<[u8]>::len);
    let (high, alone) = (high_runs().sum::<usize>(), high_runs().filter(|&run| run == 1).count());
    let invalid: usize = sample.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    // Western accents stand alone among ASCII letters, and damaged UTF-8 is still mostly valid.
    Ok(high > 0 && 2 * alone <= high && 8 * invalid >= high)
}

/// The cause of an [`io::Error`] for bytes that the encoding does not allow.
#[derive(Debug)]
pub(super) struct Undecodable(&'static Encoding);

impl std::fmt::Display for Undecodable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the text is not valid {}", self.0.name())
    }
}

impl std::error::Error for Undecodable {}

/// Gives all the text before a bad byte, and only then fails, so that the line is known.
pub(super) struct Text {
    bytes: Bytes,
    decoder: Decoder,
    state: State,
    decoded: Box<[u8]>,
    unread: std::ops::Range<usize>,
    after_return: bool,
}

#[derive(PartialEq)]
enum State {
    Reading,
    Finished,
    Malformed,
}

impl Text {
    pub fn open(path: &Path, encoding: &'static Encoding) -> io::Result<Self> {
        Ok(Self {
            bytes: open_bytes(path)?,
            decoder: encoding.new_decoder_with_bom_removal(),
            state: State::Reading,
            decoded: vec![0; BUFFER_BYTES].into(),
            unread: 0..0,
            after_return: false,
        })
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let bytes = self.bytes.fill_buf()?;
        let last = bytes.is_empty();
        let (result, read, written) =
            self.decoder.decode_to_utf8_without_replacement(bytes, &mut self.decoded, last);
        match result {
            DecoderResult::Malformed(..) => self.state = State::Malformed,
            _ if last => self.state = State::Finished,
            _ => self.bytes.consume(read),
        }
        self.unread = 0..self.unify_line_ends(written);
        Ok(())
    }

    /// Turns `\r\n` and `\r` into `\n` in the first `length` decoded bytes; gives their new length.
    fn unify_line_ends(&mut self, length: usize) -> usize {
        if !self.after_return && !self.decoded[..length].contains(&b'\r') {
            return length;
        }
        let mut kept = 0;
        for index in 0..length {
            let byte = self.decoded[index];
            self.decoded[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.after_return && byte == b'\n'));
            self.after_return = byte == b'\r';
        }
        kept
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && self.state == State::Reading {
            self.decode_more()?;
        }
        if self.unread.is_empty() && self.state == State::Malformed {
            return Err(io::Error::other(Undecodable(self.decoder.encoding())));
        }
        let read = (&self.decoded[self.unread.clone()]).read(buffer)?;
        self.unread.start += read;
        Ok(read)
    }
}
