//! Typed arguments for the proving passes. One declaration gives a Rust struct, the kernels' struct, and the code on
//! both sides that moves it.

/// An offset into scratch, in words.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Offset(pub usize);

/// An offset into the launch's input, in words.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent(pub usize);

/// A value that a kernel can take.
pub(crate) trait Argument: Copy {
    /// The name of its type in the kernels.
    const TYPE: &str = "u32";

    fn write(self, words: &mut Vec<u32>);
}

/// The arguments of one pass.
pub(crate) trait PassArguments: Argument {
    const KERNEL: &str;
}

impl Argument for usize {
    fn write(self, words: &mut Vec<u32>) {
        words.push(self.try_into().expect("scratch has under 2³² words"));
    }
}

impl Argument for bool {
    fn write(self, words: &mut Vec<u32>) {
        words.push(self.into());
    }
}

impl Argument for Offset {
    fn write(self, words: &mut Vec<u32>) {
        self.0.write(words);
    }
}

impl Argument for Sent {
    fn write(self, words: &mut Vec<u32>) {
        self.0.write(words);
    }
}

impl Offset {
    /// The offset that is this many words further on.
    pub fn after(self, words: usize) -> Self {
        Self(self.0 + words)
    }
}

/// A struct of arguments.
pub(crate) struct Structure {
    pub name: &'static str,
    /// Each field's name and type.
    pub fields: &'static [(&'static str, &'static str)],
}

impl Structure {
    /// Its declaration, and the function that reads it.
    pub fn wgsl(&self) -> String {
        let Self { name, fields } = self;
        let declared = Vec::from_iter(fields.iter().map(|(field, kind)| format!("{field}: {kind}"))).join(", ");
        let taken: String = fields.iter().map(|(field, kind)| format!("    a.{field} = take_{kind}();\n")).collect();
        format!(
            "struct {name} {{ {declared} }}\nfn take_{name}() -> {name} {{\n    var a = {name}();\n{taken}    return a;\n}}\n"
        )
    }
}

/// A pass's entry point.
pub(crate) struct Entry {
    pub kernel: &'static str,
    /// What each of its threads calls.
    pub function: &'static str,
    /// The name of that function's struct.
    pub arguments: &'static str,
    pub launching: Launching,
}

/// How a pass's threads are run.
#[derive(Clone, Copy)]
pub(crate) enum Launching {
    Plain,
    /// Once for each of its `phases`. A thread may read what its own workgroup wrote in an earlier phase.
    Phased,
    /// In CUDA, with this attribute.
    Bounded(&'static str),
    /// Likewise, and not at all in WGSL.
    CudaOnly(&'static str),
}

/// Declares structs of arguments. One that names a function is a pass.
macro_rules! declare {
    ($($(#[$doc:meta])* $name:ident $(for $function:ident as $launching:expr)?, {
        $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)?
    })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug)]
            pub(crate) struct $name { $($(#[$field_doc])* pub $field: $type),* }

            impl Argument for $name {
                const TYPE: &str = stringify!($name);

                fn write(self, words: &mut Vec<u32>) {
                    $(self.$field.write(words);)*
                }
            }

            $(impl PassArguments for $name {
                const KERNEL: &str = concat!(stringify!($function), "_pass");
            })?
        )*

        pub(crate) const STRUCTURES: &[Structure] =
            &[$(Structure { name: $name::TYPE, fields: &[$((stringify!($field), <$type>::TYPE)),*] }),*];

        pub(crate) const ENTRIES: &[Entry] = &[$($(
            Entry { kernel: $name::KERNEL, function: stringify!($function), arguments: $name::TYPE, launching: $launching },
        )?)*];
    };
}

pub(super) use declare;
