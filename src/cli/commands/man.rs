//! `steward man`.

use super::*;

pub fn run(cli: clap::Command, out: &mut Out) -> Result<Exit> {
    let mut page = Vec::new();
    clap_mangen::Man::new(cli)
        .render(&mut page)
        .map_err(Error::printing)?;
    out.print(
        &out.redactor
            .revealing()
            .show(String::from_utf8_lossy(&page)),
    )
    .map(|()| Exit::Done)
}
