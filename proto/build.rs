//! Generates the API's types, and derives the JSON form of checks from the same `.proto` file.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use prost::Message;
use prost_types::FieldDescriptorProto;
use prost_types::field_descriptor_proto::{Label, Type};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proofhouse");
    let files = ["checks", "verify", "data", "streams", "prove"].map(|name| format!("proofhouse/v1/{name}.proto"));
    let descriptors = protox::compile(&files, ["."])?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;

    // The generated `connect` functions need tonic's transport, which only the `client` feature brings.
    let mut builder =
        tonic_prost_build::configure().codec_path("crate::BoundedCodec").build_transport(cfg!(feature = "client"));
    let checks = descriptors.file.iter().filter(|file| file.name() == files[0]);
    for message in checks.flat_map(|file| &file.message_type).filter(|message| message.name() != "Verdict") {
        // Without the leading dot, a path names this item alone and not those inside it.
        let path = format!("proofhouse.v1.{}", message.name());
        let derive = "#[derive(serde::Serialize, serde::Deserialize)]";
        if matches!(message.name(), "Check" | "Claim") {
            builder = builder
                .type_attribute(&path, format!("{derive} #[serde(transparent)]"))
                .type_attribute(format!("{path}.kind"), format!("{derive} #[serde(rename_all = \"snake_case\")]"));
            // Boxed, so that a message full of empty checks takes little more memory than it has bytes.
            for field in &message.field {
                builder = builder.boxed(format!(".{path}.kind.{}", field.name()));
            }
            continue;
        }
        builder =
            builder.type_attribute(&path, format!("{derive} #[serde(deny_unknown_fields, expecting = \"an object\")]"));
        for field in &message.field {
            builder = builder.field_attribute(format!(".{path}.{}", field.name()), serde_attribute(field));
        }
    }
    let mut config = tonic_prost_build::Config::new();
    config.prost_path("crate::one_copy");
    // The codec finds a message's descriptor by its name.
    config.enable_type_names();
    Ok(builder.compile_fds_with_config(descriptors, config)?)
}

fn serde_attribute(field: &FieldDescriptorProto) -> String {
    let form = match field.r#type() {
        Type::Bytes => "crate::forms::Hex",
        Type::Uint32 | Type::Uint64 => "crate::forms::Integer",
        Type::String => "crate::forms::Decimal",
        Type::Enum => "crate::forms::SchemeName",
        _ => "serde_with::Same",
    };
    let (form, absent) = if field.label() == Label::Repeated {
        (format!("serde_with::DefaultOnNull<Vec<{form}>>"), ", default")
    } else if field.proto3_optional() || field.r#type() == Type::Message {
        (format!("Option<{form}>"), ", default, skip_serializing_if = \"Option::is_none\"")
    } else {
        (form.to_owned(), "")
    };
    format!("#[serde(with = \"serde_with::As::<{form}>\"{absent})]")
}
