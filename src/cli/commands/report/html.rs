//! Puts the page together.

use std::{collections::BTreeMap, io::Write, sync::Mutex};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, write::ZlibEncoder};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

/// At the default level, packing takes longer than compiling.
const COMPRESSION: u32 = 3;
const BODY: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPTS: [&str; 6] = [
    include_str!("page/elements.js"),
    include_str!("page/columns.js"),
    include_str!("page/batch.js"),
    include_str!("page/plot.js"),
    include_str!("page/shader.js"),
    include_str!("page/main.js"),
];

/// JSON that the page unpacks only when it is looked at. Equal contents are kept once.
#[derive(Default)]
pub struct Blobs(Mutex<BTreeMap<String, String>>);

impl Blobs {
    /// Gives the id of the element that will hold it.
    pub fn add(&self, contents: &Value) -> Result<String> {
        let json = serde_json::to_vec(contents)?;
        let (id, blobs) = (format!("{:x}", xxh3_128(&json)), || self.0.lock().expect("no holder panics"));
        if !blobs().contains_key(&id) {
            let mut packer = ZlibEncoder::new(Vec::new(), Compression::new(COMPRESSION));
            packer.write_all(&json)?;
            let packed = STANDARD.encode(packer.finish()?);
            blobs().insert(id.clone(), packed);
        }
        Ok(id)
    }
}

/// The blobs come last, so that the table shows while a browser still reads them.
pub fn page(summary: &Value, blobs: Blobs) -> String {
    // Without a `<`, no name can end the element.
    let summary = summary.to_string().replace('<', r"\u003c");
    let script = SCRIPTS.concat();
    let mut page = format!(
        "{BODY}<style>\n{STYLE}</style>\n<script type=\"application/json\" id=\"summary\">{summary}</script>\n\
         <script>\n\"use strict\";\n{script}</script>\n"
    );
    for (id, packed) in blobs.0.into_inner().expect("no holder panics") {
        page.extend(["<script type=\"text/plain\" id=\"", &id, "\">", &packed, "</script>\n"]);
    }
    page
}
