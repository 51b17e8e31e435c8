use super::*;
use crate::{Compiler, Options, object};

const SAXPY: &[u8] = include_bytes!("../../corpora/saxpy.comp.spv");
const FOLLOW_ADDRESS: &[u8] = include_bytes!("../../tests/cli/shaders/follow_address.comp.spv");

/// Completes a launch and runs it. Returns what each buffer that was made up held before and after.
fn run(spirv: &[u8], rules: &Rules, device: &mut Device, launch: &mut Launch) -> Vec<[Vec<u8>; 2]> {
    let options = Options::default();
    let object = object::read(Compiler::new().compile(spirv, 0, &options).unwrap().object).unwrap();
    let made = complete(&Interface::read(spirv, 0, &options).unwrap(), rules, device, launch).unwrap();
    let contents = |device: &Device| -> Vec<Vec<u8>> {
        made.iter().filter_map(MadeUp::buffer).map(|buffer| device.bytes(buffer).into()).collect()
    };
    let before = contents(device);
    device.launch(&object, launch).unwrap();
    before.into_iter().zip(contents(device)).map(Into::into).collect()
}

fn dword(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

#[test]
fn values_follow_the_declared_types_and_the_seed() {
    let results = [0, 0, 1].map(|seed| {
        let (rules, mut launch) = (Rules { seed, ..Rules::default() }, Launch::default());
        let buffers = run(SAXPY, &rules, &mut Device::new(), &mut launch);
        assert!(rules.parameters.contains(&dword(&launch.resources.push_constants, 0)));
        assert!(rules.floats.contains(&f32::from_bits(dword(&launch.resources.push_constants, 1))));
        let [[x, x_after], [y, y_after]] = &buffers[..] else { panic!("two buffers") };
        assert!((0..rules.array_bytes / 4).all(|index| rules.floats.contains(&f32::from_bits(dword(x, index)))));
        assert!(x == x_after && y != y_after);
        buffers
    });
    assert!(results[0] == results[1] && results[0] != results[2]);
}

#[test]
fn what_is_given_stays() {
    let mut device = Device::new();
    let given = [(Binding { set: 0, binding: 1, index: 0 }, device.create_buffer(vec![0; 4]))];
    let mut launch = Launch::default();
    launch.resources.bindings.insert(given[0].0, given[0].1.into());
    launch.resources.push_constants = vec![0; 8];
    assert_eq!(run(SAXPY, &Rules::default(), &mut device, &mut launch).len(), 1);
    assert_eq!(
        (launch.resources.buffer(given[0].0).unwrap(), &launch.resources.push_constants[..]),
        (given[0].1, &[0; 8][..])
    );
}

#[test]
fn an_address_leads_to_a_buffer() {
    let rules = Rules { integers: 5..=5, ..Rules::default() };
    let buffers = run(FOLLOW_ADDRESS, &rules, &mut Device::new(), &mut Launch::default());
    assert!(buffers.iter().any(|[before, after]| (dword(before, 0), dword(after, 0)) == (5, 10)));
}

#[test]
fn a_damaged_module_is_refused_or_filled() {
    let rules = Rules { array_bytes: 16, array_length: 1, ..Rules::default() };
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut spirv = random.choice([SAXPY, FOLLOW_ADDRESS]).unwrap().to_vec();
        let word = random.usize(..spirv.len() / 4);
        spirv[4 * word] = random.u8(..40);
        match Interface::read(&spirv, 0, &Options::default()) {
            Ok(interface) => _ = complete(&interface, &rules, &mut Device::new(), &mut Launch::default()),
            Err(_) => refused += 1,
        }
    }
    assert!((100..1900).contains(&refused), "{refused}");
}
