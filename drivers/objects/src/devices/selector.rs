//! CEL selectors, and a device as they see it.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::extractors::This;
use cel::objects::Opaque;
use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value, extensions};
use longshore_documents::scalar::parse_quantity;
use regex_lite::Regex;

use super::slice::{Attribute, Device};

/// The API server's limit.
const BYTES_MAX: usize = 10 * 1024;
/// Of all the loops of one evaluation.
const ITERATIONS_MAX: u64 = 10_000;
/// The parser and the interpreter recurse.
const STACK_BYTES: usize = 256 << 20;

/// Values that `compareTo` takes. A quantity is in thousandths.
#[derive(Debug, PartialEq, Eq)]
enum Ordered {
    Quantity(i64),
    Version(semver::Version),
}

impl Opaque for Ordered {
    fn runtime_type_name(&self) -> &str {
        match self {
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Version(_) => "kubernetes.Semver",
        }
    }
}

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib().with_optional_support(true);
    for extension in [extensions::strings, extensions::bindings, extensions::sets] {
        env.add_extension(extension).expect("they do not overlap");
    }
    env.set_options(RuntimeOptions::default().with_max_iterations(ITERATIONS_MAX));
    Arc::new(env)
});

/// Whether the expression holds for each device, or why it cannot be told.
pub(super) fn evaluate(expression: &str, devices: &[&Device]) -> Vec<Result<bool, String>> {
    let all = || match compile(expression) {
        Ok(program) => {
            let context = functions();
            devices.iter().map(|device| run(&program, &context, device)).collect()
        }
        Err(cause) => vec![Err(cause); devices.len()],
    };
    let joined = std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, all)
            .ok()?
            .join()
            .ok()
    });
    joined.unwrap_or_else(|| vec![Err("it cannot be evaluated".into()); devices.len()])
}

fn compile(expression: &str) -> Result<Program, String> {
    static DOMAIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\bdevice\s*\.\s*(attributes|capacity)\s*\[([^?\]][^\]]*)\]")
            .expect("it is fixed")
    });
    if expression.len() > BYTES_MAX {
        return Err(format!("it is longer than {BYTES_MAX} bytes"));
    }
    // To Kubernetes a domain that the device lacks is an empty map.
    let expression = DOMAIN.replace_all(expression, "device.$1[?$2].orValue({})");
    ENV.compile(&expression)
        .map_err(|errors| errors.to_string().lines().next().unwrap_or_default().into())
}

fn run(program: &Program, functions: &Context<'_, '_>, device: &Device) -> Result<bool, String> {
    let mut context = functions.new_inner_scope();
    context.add_variable_from_value("device", value_of(device));
    match program.execute(&context).map_err(|error| error.to_string())? {
        Value::Bool(holds) => Ok(holds),
        _ => Err("it gives neither true nor false".into()),
    }
}

fn value_of(device: &Device) -> Value {
    let attributes = device.attributes.iter().map(|(name, attribute)| {
        let value = match attribute {
            Attribute::Int(number) => Value::Int(*number),
            Attribute::Bool(flag) => Value::Bool(*flag),
            Attribute::Text(text) => text.as_str().into(),
            Attribute::Version(version) => opaque(Ordered::Version(version.clone())),
        };
        (name.as_str(), value)
    });
    let capacity = device
        .capacity
        .iter()
        .map(|(name, amount)| (name.as_str(), opaque(Ordered::Quantity(*amount))));
    let fields = [
        ("driver", device.id.driver.as_str().into()),
        ("allowMultipleAllocations", Value::Bool(device.is_divisible)),
        ("attributes", by_domain(attributes)),
        ("capacity", by_domain(capacity)),
    ];
    HashMap::<_, Value>::from(fields).into()
}

fn by_domain<'a>(all: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let mut domains = HashMap::<&str, HashMap<&str, Value>>::new();
    for (name, value) in all {
        let (domain, name) = name.split_once('/').unwrap_or_default();
        domains.entry(domain).or_default().insert(name, value);
    }
    domains.into()
}

fn opaque(value: Ordered) -> Value {
    Value::Opaque(Arc::new(value))
}

fn ordered(value: &Value) -> Option<&Ordered> {
    if let Value::Opaque(opaque) = value { opaque.downcast_ref() } else { None }
}

fn compare(one: &Value, other: &Value) -> Result<Ordering, ExecutionError> {
    match ordered(one).zip(ordered(other)) {
        Some((Ordered::Quantity(one), Ordered::Quantity(other))) => Ok(one.cmp(other)),
        Some((Ordered::Version(one), Ordered::Version(other))) => Ok(one.cmp_precedence(other)),
        _ => Err(ExecutionError::function_error(
            "compareTo",
            "it takes two quantities or two versions",
        )),
    }
}

fn functions<'a>() -> Context<'a, 'a> {
    let mut context = Context::with_env(Arc::clone(&ENV));
    let quantity = |text: Arc<String>| {
        let amount = parse_quantity("cpu", &text)
            .map_err(|error| ExecutionError::function_error("quantity", error));
        amount.map(|amount| opaque(Ordered::Quantity(amount)))
    };
    let version = |text: Arc<String>| {
        let version = text.parse().map_err(|error| ExecutionError::function_error("semver", error));
        version.map(|version| opaque(Ordered::Version(version)))
    };
    let number = |name: &'static str, read: fn(&Ordered) -> Option<i64>| {
        move |This(this): This<Value>| {
            ordered(&this)
                .and_then(read)
                .ok_or_else(|| ExecutionError::function_error(name, "this value has none"))
        }
    };
    fn part(value: &Ordered, at: usize) -> Option<i64> {
        let Ordered::Version(it) = value else { return None };
        [it.major, it.minor, it.patch][at].try_into().ok()
    }
    let whole = |value: &Ordered| match value {
        Ordered::Quantity(amount) if amount % 1000 == 0 => Some(amount / 1000),
        _ => None,
    };
    let added = [
        context.add_function("quantity", quantity),
        context.add_function("semver", version),
        context.add_function("compareTo", |This(this): This<Value>, other: Value| {
            compare(&this, &other).map(|it| it as i64)
        }),
        context.add_function("isGreaterThan", |This(this): This<Value>, other: Value| {
            compare(&this, &other).map(Ordering::is_gt)
        }),
        context.add_function("isLessThan", |This(this): This<Value>, other: Value| {
            compare(&this, &other).map(Ordering::is_lt)
        }),
        context.add_function("asInteger", number("asInteger", whole)),
        context.add_function("major", number("major", |it| part(it, 0))),
        context.add_function("minor", number("minor", |it| part(it, 1))),
        context.add_function("patch", number("patch", |it| part(it, 2))),
    ];
    added.into_iter().collect::<Result<(), _>>().expect("the library has none of these");
    context
}
