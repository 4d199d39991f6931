use ndarray::{Array2, array, aview1, s};

use crate::{Indices, Matrix, Sparse, parallel};

#[test]
fn any_layout_reads_as_its_rows() {
    let cells = Array2::from_shape_fn((70, 150), |(i, j)| (150 * i + j) as i32);
    for view in [cells.view(), cells.t(), cells.slice(s![..;-3, 1..;2])] {
        assert_eq!(Matrix::dense(view).to_array(), view.mapv(f64::from));
    }
}

#[test]
fn absent_sparse_entries_read_as_zeros() {
    let (offsets, columns) = (Indices::Wide(&[0, 2, 2, 3]), Indices::Narrow(&[0, 2, 1]));
    let sparse = Sparse::new(offsets, columns, aview1(&[5_u8, 6, 7]), 3).unwrap();
    assert_eq!(Matrix::Sparse(sparse).to_array(), array![[5., 0., 6.], [0., 0., 0.], [0., 7., 0.]]);
    assert!(Sparse::new(offsets, columns, aview1(&[5_u8]), 3).is_err());
}

#[test]
fn pieces_are_cut_and_joined_alike_on_any_number_of_threads() {
    let tree = || {
        parallel::map_reduce(3..50, 8, &|piece| format!("{piece:?}"), &|a, b| format!("({a} {b})"))
    };
    assert_eq!(tree(), "((3..8 (8..16 16..24)) ((24..32 32..40) (40..48 48..50)))");
    assert_eq!(
        rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(tree),
        tree()
    );
}
